# Aligns on what stood still, and measures the rest. docs/method.md explains the steps.
stages:
  - vegetation
  - normals:
      widen_if_thick: true
  - tunnel
  - coarse
  - stable_icp
  - surface_distance
  - significance
  - motion
  - regions:
      min_points: 5
      clear_small: false # Significance has already dealt with false alarms.
  - region_motion
  # These act only on a tunnel or a cliff.
  - chainage
  - convergence
  - rockfall
