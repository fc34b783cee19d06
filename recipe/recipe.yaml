# rattler-build build --recipe recipe --output-dir build-package
package:
  name: stillpoint
  version: 0.2.0

source:
  path: ..

build:
  script:
    - cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF
      -DPython_EXECUTABLE="$PYTHON"
    - cmake --build build-conda --parallel "$CPU_COUNT"
    - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.28
    - ninja
  host:
    - pcl 1.15.*
    - eigen
    - libboost-devel
    - libhwy >=1.2
    - tbb-devel
    - libpdal-e57 2.10.*
    - libgdal-core
    - geotiff
    - libtiff
    - libarchive
    - zlib
    - laszip
    - laz-perf
    - liblightgbm
    - liblzf
    - libpng
    - fast_float
    - fmt
    - yaml-cpp
    - cli11
    - nlohmann_json
    - indicators
    - inja
    - sqlitecpp
    - sqlite >=3.46
    - blosc
    - openssl
    - libgl-devel
    - xorg-libx11
    - proj
    - vtk-base
    - python
    - nanobind
  run:
    # Without a pin of their own.
    - ${{ pin_compatible('laszip', upper_bound='x') }}
    - ${{ pin_compatible('laz-perf', upper_bound='x') }}
    - ${{ pin_compatible('liblightgbm', upper_bound='x') }}
    - ${{ pin_compatible('libpdal-e57', upper_bound='x.x') }}
    - ${{ pin_compatible('sqlitecpp', upper_bound='x.x') }}
    # Older builds bring a library of their own, which overwrites the one that GDAL needs.
    - sqlite >=3.46
    # For the Python package and stillpoint-cluster.
    - python
    - numpy >=2
    - pandas
    - matplotlib-base
    - distributed >=2025.5
    # The installed headers include theirs.
    - ${{ pin_compatible('eigen', upper_bound='x.x') }}
    - libboost-devel
    - libgl-devel
    - nlohmann_json

tests:
  - script:
      - stillpoint --version
      - "! ldd $PREFIX/bin/stillpoint-view $PREFIX/lib/libstillpoint*.so $PREFIX/lib/stillpoint/plugins/*.so | grep 'not found' || exit 1"
      - stillpoint demo
      - stillpoint compare stillpoint-demo/demo-before.laz stillpoint-demo/demo-after.laz -o out --export geotiff
      - stillpoint-cluster --help
      - python -c "import stillpoint; result = stillpoint.load('out'); result.plot(); assert len(result.regions) >= 3"

about:
  summary: Deformation monitoring from repeated 3D scans
  license: BSD-3-Clause
  license_file: LICENSE
