stillpoint_module(training
  SOURCES calibration_pairs.cpp examples.cpp fit_network.cpp generated_pairs.cpp train.cpp
  PUBLIC stillpoint::registration stillpoint::simulation)
