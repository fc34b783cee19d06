stillpoint_tests(runners SOURCES agreement_test.cpp LINK stillpoint::pcl stillpoint::series)
stillpoint_tests(tiles SOURCES tiles_test.cpp LINK stillpoint::job nlohmann_json::nlohmann_json)
