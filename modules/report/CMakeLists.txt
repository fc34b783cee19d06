find_package(inja REQUIRED)

stillpoint_module(report
  SOURCES amounts.cpp caveats.cpp changes.cpp figures.cpp fit.cpp page.cpp plain_words.cpp readings.cpp report.cpp
          source.cpp space_view.cpp statement.cpp words.cpp
          parts.cpp part_points.cpp part_rockfall.cpp part_sections.cpp part_tunnel.cpp
  PUBLIC stillpoint::change stillpoint::maps nlohmann_json::nlohmann_json
  PRIVATE Boost::headers stillpoint::deliverables stillpoint::io stillpoint::registration pantor::inja)
foreach(page comparison.html head.html readings.js series.html space_view.js style.css)
  configure_file(pages/${page} ${PROJECT_BINARY_DIR}/${STILLPOINT_PAGE_DIR}/${page} COPYONLY)
endforeach()
install(DIRECTORY pages/ DESTINATION ${STILLPOINT_PAGE_DIR})
