find_package(inja REQUIRED)

stillpoint_module(report
  SOURCES caveats.cpp figures.cpp page.cpp report.cpp source.cpp space_view.cpp words.cpp
          parts.cpp
  PUBLIC stillpoint::change stillpoint::maps nlohmann_json::nlohmann_json
  PRIVATE stillpoint::io pantor::inja)
foreach(page comparison.html head.html series.html space_view.js style.css)
  configure_file(pages/${page} ${PROJECT_BINARY_DIR}/${STILLPOINT_PAGE_DIR}/${page} COPYONLY)
endforeach()
install(DIRECTORY pages/ DESTINATION ${STILLPOINT_PAGE_DIR})
