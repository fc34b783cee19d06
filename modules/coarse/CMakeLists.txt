stillpoint_module(coarse
  SOURCES candidates.cpp coarse.cpp descriptors.cpp fit.cpp fpfh.cpp given_pose.cpp sketch.cpp
  PUBLIC stillpoint::registration
  PRIVATE stillpoint::io)
