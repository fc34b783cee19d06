stillpoint_tests(job SOURCES result_folder_test.cpp units_test.cpp LINK stillpoint::job)
