# The compiler settings of all our own C code, and the function that makes a folder a library.

add_library(perfspy_settings INTERFACE)
target_compile_definitions(perfspy_settings INTERFACE
    _GNU_SOURCE PERFSPY_VERSION="${PROJECT_VERSION}" IS_STATIC_BUILD=$<BOOL:${PERFSPY_STATIC}>)
target_compile_options(perfspy_settings INTERFACE
    $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
    -fstack-protector-strong>)
if(PERFSPY_WERROR)
    target_compile_options(perfspy_settings INTERFACE -Werror)
endif()
if(PERFSPY_FUZZ)
    target_compile_options(perfspy_settings INTERFACE $<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
endif()
if(PERFSPY_SANITIZE OR PERFSPY_FUZZ)
    target_compile_options(perfspy_settings INTERFACE
        -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(perfspy_settings INTERFACE -fsanitize=address,undefined)
endif()

# Lets `target` and its users include the current folder as "FOLDER/file.h". The source root is on no include path,
# so including a folder that one does not link against fails the build.
function(perfspy_export_headers target scope)
    get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
    set(root "${CMAKE_CURRENT_BINARY_DIR}/include")
    file(MAKE_DIRECTORY "${root}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${folder}" SYMBOLIC)
    target_include_directories(${target} ${scope} "${root}")
endfunction()

# perfspy_layer(NAME LIBRARIES...) builds every C file in the current folder into the library perfspy_NAME.
function(perfspy_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(perfspy_${name} STATIC ${sources})
    perfspy_export_headers(perfspy_${name} PUBLIC)
    target_link_libraries(perfspy_${name} PUBLIC perfspy_settings ${ARGN})
endfunction()

# Gives `target` the bytes of `file` as `const char SYMBOL[]`, followed by a NUL at `SYMBOL_end`.
function(perfspy_embed target symbol file)
    get_filename_component(file "${file}" ABSOLUTE)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/embed.S.in" "${source}" @ONLY)
    set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${file}")
    target_sources(${target} PRIVATE "${source}")
endfunction()
