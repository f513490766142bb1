pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_program(PROTOC_C protoc-c REQUIRED)
find_program(ESBUILD esbuild REQUIRED)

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

perfspy_layer(render perfspy_profile perfspy_proto perfspy_sdk PkgConfig::JANSSON PkgConfig::ZLIB resolv)

# Embeds `entry` with all that it imports, as one script or style sheet.
file(GLOB_RECURSE browser_sources CONFIGURE_DEPENDS *.ts *.js *.css)
function(embed_bundle symbol entry)
    set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.txt")
    add_custom_command(
        OUTPUT "${bundle}"
        COMMAND "${ESBUILD}" "${entry}" --bundle --target=es2022 --charset=utf8 --log-level=warning "--outfile=${bundle}"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        DEPENDS ${browser_sources})
    perfspy_embed(perfspy_render ${symbol} "${bundle}")
endfunction()

embed_bundle(flamegraph_script flamegraph/flamegraph.js)
embed_bundle(flamegraph_style flamegraph/flamegraph.css)
embed_bundle(viewer_script viewer/script/main.ts)
embed_bundle(viewer_style viewer/style/viewer.css)
