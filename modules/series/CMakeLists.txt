find_package(SQLiteCpp REQUIRED)

stillpoint_module(series
  SOURCES add.cpp alarm_log.cpp alarms.cpp area_copies.cpp epoch_maps.cpp export.cpp followed.cpp history.cpp inbox.cpp
          increment.cpp manifest.cpp measure.cpp motion.cpp notify.cpp points.cpp prior.cpp report.cpp
          report_figures.cpp rules.cpp site.cpp smoother.cpp status.cpp store.cpp tracker.cpp watch.cpp zones.cpp
  PUBLIC stillpoint::job
  PRIVATE stillpoint::areas stillpoint::deliverables stillpoint::exports stillpoint::io Boost::headers SQLiteCpp)
