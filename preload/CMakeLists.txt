# The library that --mode heap preloads, which the program carries. It runs in other people's processes, so it takes none
# of our settings for sanitizers or static linking. It names no version of any symbol, and so loads with any glibc.
perfspy_list_sources(sources .)
add_library(perfspy-heap MODULE ${sources})
perfspy_export_headers(perfspy-heap PRIVATE)
target_include_directories(perfspy-heap PRIVATE $<TARGET_PROPERTY:perfspy_bpf,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(perfspy-heap PRIVATE _GNU_SOURCE)
target_compile_options(perfspy-heap PRIVATE -O2 -g0 -U_FORTIFY_SOURCE -fno-stack-protector -fvisibility=hidden
    -ftls-model=initial-exec -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fasynchronous-unwind-tables
    ${PERFSPY_PRELOAD_OPTIONS}
    -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers $<$<BOOL:${PERFSPY_WERROR}>:-Werror>)

# An empty library, under the name of the one that has dlsym() before glibc 2.34.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
set(empty "${CMAKE_CURRENT_BINARY_DIR}/empty.c")
add_custom_command(OUTPUT libdl.so.2 DEPENDS "${empty}" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" -shared -nostdlib -Wl,-soname,libdl.so.2 "${empty}" -o libdl.so.2)
target_sources(perfspy-heap PRIVATE libdl.so.2)
target_link_options(perfspy-heap PRIVATE -nostdlib -Wl,-z,now,-z,nodelete,--hash-style=both
    "-Wl,--no-as-needed,${CMAKE_CURRENT_BINARY_DIR}/libdl.so.2")

# Another, which the loader of a 32-bit child gets in its place.
add_custom_command(OUTPUT narrow.so DEPENDS "${empty}" VERBATIM
    COMMAND ${PERFSPY_NARROW_COMPILER} -shared -nostdlib -s -Wl,-z,noseparate-code "${empty}" -o narrow.so)

add_library(perfspy_preload STATIC narrow.so)
add_dependencies(perfspy_preload perfspy-heap)
perfspy_export_headers(perfspy_preload PUBLIC)
target_link_libraries(perfspy_preload PUBLIC perfspy_bpf)
target_compile_definitions(perfspy_preload INTERFACE
    "PERFSPY_PLATFORMS=\"${PERFSPY_PLATFORMS}\"" "PERFSPY_NARROW_PLATFORMS=\"${PERFSPY_NARROW_PLATFORMS}\"")
perfspy_embed(perfspy_preload heap_library "${CMAKE_CURRENT_BINARY_DIR}/libperfspy-heap.so")
perfspy_embed(perfspy_preload narrow_heap_library "${CMAKE_CURRENT_BINARY_DIR}/narrow.so")
