find_library(LIGHTGBM_LIBRARY _lightgbm REQUIRED)

stillpoint_module(reliability
  SOURCES boosted_trees.cpp features.cpp model.cpp model_file.cpp network.cpp
  KERNELS network_kernel.cpp
  PUBLIC stillpoint::geometry nlohmann_json::nlohmann_json
  PRIVATE stillpoint_vector_code Boost::headers ${LIGHTGBM_LIBRARY})
