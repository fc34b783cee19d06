stillpoint_module(job
  SOURCES change_map.cpp in_memory.cpp in_tiles.cpp inputs.cpp job.cpp overview.cpp result_folder.cpp run_record.cpp
          running_job.cpp scan_system.cpp stored_result.cpp summary.cpp times.cpp units.cpp own_files.cpp
          review_job.cpp scan_dates.cpp stored_survey.cpp
  PUBLIC stillpoint::report stillpoint::tiles
  PRIVATE stillpoint::areas stillpoint::distances stillpoint::deliverables stillpoint::exports Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto)
