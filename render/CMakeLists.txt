pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)

# Generated code is a library of its own, with system headers, so that our warnings and linters leave it alone.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/proto")
file(MAKE_DIRECTORY "${generated}")
add_library(perfspy_proto STATIC)
foreach(name pprof perfetto)
    add_custom_command(
        OUTPUT "${generated}/${name}.pb-c.c" "${generated}/${name}.pb-c.h"
        COMMAND "${PROTOC_C}" "--c_out=${generated}" "${name}.proto"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/proto"
        DEPENDS "proto/${name}.proto")
    target_sources(perfspy_proto PRIVATE "${generated}/${name}.pb-c.c")
endforeach()
target_include_directories(perfspy_proto SYSTEM PUBLIC "${generated}")
target_link_libraries(perfspy_proto PUBLIC PkgConfig::PROTOBUF_C)

perfspy_layer(render perfspy_profile perfspy_proto perfspy_sdk PkgConfig::JANSSON PkgConfig::ZLIB)
perfspy_embed(perfspy_render flamegraph_script flamegraph/flamegraph.js)
perfspy_embed(perfspy_render flamegraph_style flamegraph/flamegraph.css)
