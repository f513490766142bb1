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
    perfspy_export_arch_headers("${root}")
    target_include_directories(${target} ${scope} "${root}")
endfunction()

# Sets `variable` to the C files at or under those paths, without main() and other architectures' files.
function(perfspy_list_sources variable)
    set(sources "")
    foreach(path IN LISTS ARGN)
        if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
            file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${path}/*.c")
        else()
            set(found "${path}")
        endif()
        list(APPEND sources ${found})
    endforeach()
    set(ours ${sources})
    list(FILTER ours INCLUDE REGEX "(^|/)arch/${PERFSPY_ARCH}/")
    list(FILTER sources INCLUDE REGEX "\\.c$")
    list(FILTER sources EXCLUDE REGEX "(^|/)(arch/[^/]+/|main\\.c$)")
    set(${variable} ${sources} ${ours} PARENT_SCOPE)
endfunction()

# perfspy_layer(NAME LIBRARIES...) builds every C file in the current folder into the library perfspy_NAME.
function(perfspy_layer name)
    perfspy_list_sources(sources .)
    add_library(perfspy_${name} STATIC ${sources})
    perfspy_export_headers(perfspy_${name} PUBLIC)
    target_link_libraries(perfspy_${name} PUBLIC perfspy_settings ${ARGN})
endfunction()

# perfspy_sublayer(NAME PATHS paths... USES libraries...) builds those files and subfolders of the current folder into
# the objects perfspy_NAME. They can include only each other and what they use.
function(perfspy_sublayer name)
    cmake_parse_arguments(PARSE_ARGV 1 sublayer "" "" "PATHS;USES")
    get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
    set(root "${CMAKE_CURRENT_BINARY_DIR}/include-${name}")
    file(REMOVE_RECURSE "${root}")
    file(MAKE_DIRECTORY "${root}/${folder}")
    foreach(path IN LISTS sublayer_PATHS)
        file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${path}" "${root}/${folder}/${path}" SYMBOLIC)
    endforeach()
    perfspy_export_arch_headers("${root}")
    perfspy_list_sources(sources ${sublayer_PATHS})
    add_library(perfspy_${name} OBJECT ${sources})
    target_include_directories(perfspy_${name} PUBLIC "${root}")
    target_link_libraries(perfspy_${name} PUBLIC perfspy_settings ${sublayer_USES})
endfunction()

# Gives `target` the bytes of `file` as `const char SYMBOL[]`, followed by a NUL at `SYMBOL_end`.
function(perfspy_embed target symbol file)
    get_filename_component(file "${file}" ABSOLUTE)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.S")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/embed.S.in" "${source}" @ONLY)
    set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${file}")
    target_sources(${target} PRIVATE "${source}")
endfunction()
