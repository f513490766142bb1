perfspy_test(names perfspy_symbolize)
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
set(built "${CMAKE_CURRENT_BINARY_DIR}/fixtures")
file(MAKE_DIRECTORY "${built}")
target_compile_definitions(test_names PRIVATE FIXTURE_DIR="${built}")

# fixture(NAME COMPILER SOURCE FLAGS... [NEEDS PROGRAM]) builds a binary with exactly these flags. Without the tools
# it builds nothing, and the tests of that binary skip.
function(fixture name compiler source)
    cmake_parse_arguments(PARSE_ARGV 3 fixture "" "NEEDS" "")
    foreach(program ${fixture_NEEDS} ${compiler})
        perfspy_find_fixture_tool(tool ${program})
        if(NOT tool)
            return()
        endif()
    endforeach()
    add_custom_command(OUTPUT "${built}/${name}"
        COMMAND "${tool}" "${sources}/${source}" ${fixture_UNPARSED_ARGUMENTS} -o "${built}/${name}"
        DEPENDS "${sources}/${source}" "${sources}/probe.h" ${probe}
        VERBATIM)
    target_sources(test_names PRIVATE "${built}/${name}")
endfunction()

fixture(probe gcc probe.c -c -g -O2 -fPIC)
fixture(symbols gcc symbols.s -shared -nostdlib -Wl,--hash-style=gnu)
fixture(symbols_sysv gcc symbols.s -shared -nostdlib -Wl,--hash-style=sysv)

fixture(stubs_bfd gcc stubs.c -fPIE -pie)
fixture(stubs_ibt gcc stubs.c -fPIE -pie ${PERFSPY_BRANCH_PROTECTION})
fixture(stubs_gold gcc stubs.c -fPIE -pie -fuse-ld=gold NEEDS ld.gold)
fixture(stubs_lld gcc stubs.c -fPIE -pie -fuse-ld=lld NEEDS ld.lld)
fixture(stubs_mold gcc stubs.c -fPIE -pie -fuse-ld=mold NEEDS mold)

set(probe "${built}/probe")
set(usual -g -O2 "${probe}" -Wl,--build-id)
fixture(gcc gcc inlined.c ${usual} -gdwarf-5)
fixture(gcc_dwarf4 gcc inlined.c ${usual} -gdwarf-4 -no-pie)
fixture(gcc_lto gcc inlined.c ${usual} -flto -fno-inline-functions-called-once)
fixture(gcc_compressed gcc inlined.c ${usual} -gz)
fixture(gcc_no_id gcc inlined.c ${usual} -Wl,--build-id=none)
fixture(gcc_gold gcc inlined.c ${usual} -fuse-ld=gold NEEDS ld.gold)
fixture(gcc_mold gcc inlined.c ${usual} -fuse-ld=mold NEEDS mold)
fixture(clang clang inlined.c ${usual} -gdwarf-5)
fixture(clang_dwarf4 clang inlined.c ${usual} -gdwarf-4)
fixture(clang_lto clang inlined.c ${usual} -flto=thin -fuse-ld=lld NEEDS ld.lld)
fixture(gcc_split gcc inlined.c ${usual} -gsplit-dwarf)
fixture(gcc_split_dwarf4 gcc inlined.c ${usual} -gsplit-dwarf -gdwarf-4)
fixture(clang_split clang inlined.c ${usual} -gsplit-dwarf)
fixture(gxx g++ scopes.cpp ${usual})
fixture(gxx_lto g++ scopes.cpp ${usual} -flto)
fixture(clangxx clang++ scopes.cpp ${usual})

set(collected ${usual} -ffunction-sections -Wl,--gc-sections)
fixture(discarded_bfd gcc discarded.c ${collected})
fixture(discarded_gold gcc discarded.c ${collected} -fuse-ld=gold NEEDS ld.gold)
fixture(discarded_lld gcc discarded.c ${collected} -fuse-ld=lld NEEDS ld.lld)

# rustup leaves a rustc on the PATH even where it has no toolchain.
execute_process(COMMAND rustc -C symbol-mangling-version=v0 --version RESULT_VARIABLE rustc_failed OUTPUT_QUIET ERROR_QUIET)
if(NOT rustc_failed)
    fixture(rust rustc modules.rs -g -O -C "link-arg=${probe}" -C link-arg=-lc)
    fixture(rust_v0 rustc modules.rs -g -O -C "link-arg=${probe}" -C link-arg=-lc -C symbol-mangling-version=v0)
endif()
