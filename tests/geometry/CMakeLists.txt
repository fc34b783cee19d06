stillpoint_tests(sign SOURCES station_test.cpp LINK stillpoint::io stillpoint::simulation)
