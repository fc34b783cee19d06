name: stillpoint
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - cxx-compiler
  - cmake >=3.28
  - ninja
  # Libraries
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
  - sqlite >=3.46 # older builds bring a library of their own, which overwrites the one that GDAL needs
  - blosc
  - openssl
  # The Python package
  - nanobind
  - numpy >=2
  - pandas
  - matplotlib-base
  # The driver for many machines
  - python >=3.12
  - distributed >=2025.5
  # Tests and checks. scripts/install leaves out all from this line on.
  - catch2 3.*
  - clang-tools 22.*
  - clang-22 # the built-in headers that clang-tidy parses with
  - ruff
  - mypy
  - jsonschema
  - pyyaml
  - laspy
  - lazrs-python
  - pillow
  - pytest
  - selenium
  - geckodriver # drives Debian's Firefox, for which Debian has no driver
  - nbclient
  - ipykernel
