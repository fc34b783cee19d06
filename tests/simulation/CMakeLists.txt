stillpoint_tests(simulation SOURCES scanner_test.cpp LINK stillpoint::simulation)
