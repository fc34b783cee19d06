stillpoint_tests(series SOURCES times_test.cpp LINK stillpoint::series)
