stillpoint_tests(series SOURCES smoother_test.cpp times_test.cpp tracker_test.cpp velocity_test.cpp LINK stillpoint::series)
target_include_directories(test_series PRIVATE ${PROJECT_SOURCE_DIR}/modules/series/src)
