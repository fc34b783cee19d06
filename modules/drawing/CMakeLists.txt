find_package(PNG REQUIRED)

stillpoint_module(drawing
  SOURCES chart.cpp colours.cpp picture.cpp svg.cpp
  PUBLIC stillpoint::core
  PRIVATE PNG::PNG OpenSSL::Crypto)
