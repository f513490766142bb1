pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
perfspy_layer(cmd perfspy_sampler perfspy_render PkgConfig::JANSSON)

add_executable(perfspy main.c)
target_link_libraries(perfspy PRIVATE perfspy_cmd)
set_target_properties(perfspy PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

include(GNUInstallDirs)
install(TARGETS perfspy)
install(FILES "${PROJECT_SOURCE_DIR}/man/perfspy.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
