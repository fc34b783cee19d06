stillpoint_module(job
  SOURCES change_map.cpp inputs.cpp job.cpp result_folder.cpp run_record.cpp stored_result.cpp summary.cpp
  PUBLIC stillpoint::pipeline
  PRIVATE stillpoint::exports stillpoint::io stillpoint::report Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto)
