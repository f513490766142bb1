pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
perfspy_layer(replay perfspy_sampler perfspy_render PkgConfig::JANSSON PkgConfig::ZLIB)
target_link_options(perfspy_replay PUBLIC -Wl,--wrap=process_vm_readv,--wrap=file_read)

add_executable(capture_tool main.c)
target_link_libraries(capture_tool PRIVATE perfspy_replay)
target_link_options(capture_tool PRIVATE -Wl,--wrap=event_queue_take,--wrap=pipeline_end_batch,--wrap=pipeline_init)
set_target_properties(capture_tool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
