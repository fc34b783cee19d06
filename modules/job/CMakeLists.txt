stillpoint_module(job
  SOURCES change_map.cpp inputs.cpp job.cpp result_folder.cpp run_record.cpp stored_result.cpp summary.cpp
  PUBLIC stillpoint::pipeline stillpoint::report
  PRIVATE stillpoint::exports stillpoint::io Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto)
