stillpoint_tests(deliverables SOURCES power_law_test.cpp LINK stillpoint::deliverables)
