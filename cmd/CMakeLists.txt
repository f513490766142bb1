pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
# The HTTP server of watch --listen. Debian's civetweb would not do: it is built without IPv6 and Unix sockets.
pkg_check_modules(WEBSOCKETS REQUIRED IMPORTED_TARGET libwebsockets)
perfspy_layer(cmd perfspy_sampler perfspy_render PkgConfig::JANSSON PkgConfig::NCURSES PkgConfig::WEBSOCKETS)

# The Python SDK is built in, for --trace to lend to a launched Python. python_files.inc lists its files.
set(python_sdk "${PROJECT_SOURCE_DIR}/sdk/python")
perfspy_embed(perfspy_cmd python_sitecustomize "${python_sdk}/launch/sitecustomize.py")
file(GLOB python_files CONFIGURE_DEPENDS "${python_sdk}/perfspy/*.py")
set(python_list "")
foreach(path IN LISTS python_files)
    get_filename_component(name "${path}" NAME_WE)
    perfspy_embed(perfspy_cmd python_file${name} "${path}")
    string(APPEND python_list "PYTHON_FILE(python_file${name}, \"${name}.py\")\n")
endforeach()
file(CONFIGURE OUTPUT generated/python_files.inc CONTENT "${python_list}")
target_include_directories(perfspy_cmd PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_executable(perfspy main.c)
target_link_libraries(perfspy PRIVATE perfspy_cmd)
set_target_properties(perfspy PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
