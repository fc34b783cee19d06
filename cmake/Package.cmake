include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/Stillpoint)
write_basic_package_version_file(StillpointConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT StillpointTargets NAMESPACE stillpoint:: DESTINATION ${package_folder})
install(FILES cmake/StillpointConfig.cmake cmake/StillpointPlugin.cmake ${PROJECT_BINARY_DIR}/StillpointConfigVersion.cmake
        DESTINATION ${package_folder})
install(FILES README.md LICENSE DESTINATION share/doc/stillpoint)
install(DIRECTORY docs examples DESTINATION share/doc/stillpoint PATTERN build EXCLUDE)
