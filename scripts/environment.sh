# Sourced by the other scripts. Makes the conda environment if it is missing or out of date, and defines
# in_environment and build. Everything here prints to standard error, which leaves standard output to the program.
# A script that sets product_only does without the packages for tests and checks, unless they are there already.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environment=$root/.environment

conda_tool() {
  type -P micromamba || type -P mamba || type -P conda || type -P "${MAMBA_EXE:-${CONDA_EXE:-}}" || {
    echo "stillpoint: micromamba, mamba or conda is needed to fetch the compiler and libraries, and none is on PATH." >&2
    exit 1
  }
}

# make_environment FOLDER FILE
make_environment() {
  local tool
  cmp -s "$2" "$1/made-from.yml" && return
  tool=$(conda_tool)
  echo "stillpoint: making the environment in $1 (up to 1 GB to download, once)" >&2
  rm -rf "$1"
  # Objects compiled against the old libraries must not outlive them.
  [ "$1" != "$environment" ] || rm -rf "$root"/build{,-lint,-sanitize,-fuzz}
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$tool" env create --quiet --prefix "$1" --file "$2" >&2 </dev/null
  cp "$2" "$1/made-from.yml"
}

# Runs a command in the project's folder with the environment's tools, and none of the caller's compiler settings.
in_environment() {
  (cd "$root" && env -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u PYTHONPATH -u PYTHONHOME \
    PATH="$environment/bin:$PATH" CONDA_PREFIX="$environment" CC=cc CXX=c++ "$@")
}

# build TARGET: silent when there is nothing to do.
build() {
  if [ ! -f "$root/build/build.ninja" ]; then
    in_environment cmake --preset release --log-level=WARNING -DBUILD_TESTING="$has_tests" >&2
  fi
  if [[ $(in_environment ninja -C build -n "$1") != *"no work to do"* ]]; then
    in_environment cmake --build --preset release --target "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" >&2
  fi
}

if [ -z "${product_only:-}" ] || cmp -s "$root/environment.yml" "$environment/made-from.yml"; then
  has_tests=ON
  make_environment "$environment" "$root/environment.yml"
else
  has_tests=OFF
  sed '/# Tests and checks/,$d' "$root/environment.yml" >"$root/.environment-product.yml"
  make_environment "$environment" "$root/.environment-product.yml"
fi
