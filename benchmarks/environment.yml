# The peers that the benchmark runs beside us. PCL and PDAL are in the project's own environment.
name: stillpoint-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python
  - numpy
  - open3d
  - scikit-learn
  - laspy
  - lazrs-python
  - time
