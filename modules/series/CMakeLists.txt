find_package(SQLiteCpp REQUIRED)

stillpoint_module(series
  SOURCES add.cpp alarms.cpp area_copies.cpp epoch_maps.cpp export.cpp history.cpp increment.cpp manifest.cpp
          measure.cpp motion.cpp prior.cpp report.cpp rules.cpp site.cpp smoother.cpp status.cpp store.cpp
          tracker.cpp watch.cpp
  PUBLIC stillpoint::job
  PRIVATE stillpoint::areas stillpoint::io Boost::headers SQLiteCpp)
