pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.0)
find_program(BPF_CLANG NAMES clang clang-19 clang-18 clang-17 clang-16 clang-15 clang-14 REQUIRED)

add_library(perfspy_bpf STATIC)
perfspy_export_headers(perfspy_bpf PUBLIC)
target_link_libraries(perfspy_bpf PUBLIC perfspy_symbolize PkgConfig::LIBBPF)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
list(TRANSFORM LIBBPF_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE include_flags)
foreach(name sampler probes)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o")
    add_custom_command(OUTPUT "${object}"
        COMMAND "${BPF_CLANG}" -target bpf -mcpu=v3 -O2 -g -Wall -Wextra $<$<BOOL:${PERFSPY_WERROR}>:-Werror>
            ${include_flags} "-I${CMAKE_CURRENT_BINARY_DIR}/include" "-I${PROJECT_BINARY_DIR}/symbolize/include"
            "-I${PROJECT_BINARY_DIR}/profile/include"
            -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
            -c "${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c" -o "${object}"
        DEPENDS ${name}.bpf.c ${headers} "${PROJECT_SOURCE_DIR}/symbolize/runtimes/python/layout.h"
            "${PROJECT_SOURCE_DIR}/symbolize/locks/glibc.h" "${PROJECT_SOURCE_DIR}/profile/lock_kind.h"
            "${PROJECT_SOURCE_DIR}/symbolize/arch/${PERFSPY_ARCH}/glibc.h" "${PROJECT_SOURCE_DIR}/symbolize/go/goroutine.h"
        COMMAND_EXPAND_LISTS)
    perfspy_embed(perfspy_bpf ${name}_bpf_object "${object}")
endforeach()
