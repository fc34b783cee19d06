title: "Multiscale paper, Table 2: baselines"
include: parts/dent
trials: 30
against: full
methods: # A min_support of 0 turns persistence off.
  nearest_point:
    pipeline: multiscale
    set: {score.distance: point, score.confidence_exponent: 0, persistence.min_support: 0}
  single_scale:
    pipeline: multiscale
    set: {score.counts: [20], score.confidence_exponent: 0, persistence.min_support: 0}
  multiscale: {pipeline: multiscale, set: {score.confidence_exponent: 0, persistence.min_support: 0}}
  with_confidence: {pipeline: multiscale, set: {persistence.min_support: 0}}
  full: {pipeline: multiscale}
  m3c2: {pipeline: m3c2}
  default: {pipeline: default}
  # The truth is the part of the bulge above 2 mm (Equation 16), while significance alone finds its shoulders too.
  default_tolerance: {pipeline: default, set: {tolerance: 2mm}}
tables:
  Table 2:
    columns: [mean_sd precision, mean_sd recall, mean_sd f1, mean_sd iou, mean_sd fpr]
    tests: f1
  Pose and displacement:
    columns: [median point_error, mean displacement_rmse, mean peak_bias, mean not_converged, mean untrusted,
              median seconds]
  Errors:
    by: edge_distance
    columns: [mean misjudged]
