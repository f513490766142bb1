include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Before glibc 2.34, the few pthread functions that the header calls were in a library of their own.
add_library(perfspy_sdk INTERFACE)
add_library(perfspy::sdk ALIAS perfspy_sdk)
set_target_properties(perfspy_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(perfspy_sdk INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(perfspy_sdk INTERFACE -pthread)

install(FILES perfspy.h TYPE INCLUDE)
install(DIRECTORY perfspy TYPE INCLUDE)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/perfspy")
write_basic_package_version_file(perfspy-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(TARGETS perfspy_sdk EXPORT perfspy-config)
install(EXPORT perfspy-config NAMESPACE perfspy:: DESTINATION "${package_dir}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/perfspy-config-version.cmake" DESTINATION "${package_dir}")

# The path is relative, so that it holds for `cmake --install --prefix` too.
file(RELATIVE_PATH include_dir "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(perfspy.pc.in perfspy.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/perfspy.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
