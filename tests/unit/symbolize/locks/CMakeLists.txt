perfspy_test(lock_names perfspy_sampler)
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
set(built "${CMAKE_CURRENT_BINARY_DIR}/fixtures")
file(MAKE_DIRECTORY "${built}")
target_compile_definitions(test_lock_names PRIVATE FIXTURE_DIR="${built}")

# lock_fixture(NAME COMPILER ARGUMENTS...) builds a binary from files in fixtures/. Without the compiler it builds
# nothing, and the tests of that binary skip.
function(lock_fixture name compiler)
    perfspy_find_fixture_tool(tool ${compiler})
    if(NOT tool)
        return()
    endif()
    file(GLOB inputs "${sources}/*")
    add_custom_command(OUTPUT "${built}/${name}"
        COMMAND "${tool}" ${ARGN} -o "${built}/${name}"
        WORKING_DIRECTORY "${sources}"
        DEPENDS ${inputs} ${library}
        VERBATIM)
    target_sources(test_lock_names PRIVATE "${built}/${name}")
endfunction()

lock_fixture(libstore.so gcc store.c -g -O2 -shared -fPIC)
set(library "${built}/libstore.so")
set(program server.c pool.c -O2 -pthread "${library}")
lock_fixture(gcc gcc ${program} -g)
lock_fixture(gcc_dwarf4 gcc ${program} -gdwarf-4 -no-pie)
lock_fixture(gcc_lto gcc ${program} -g -flto)
lock_fixture(clang clang ${program} -gdwarf-5)
lock_fixture(no_dwarf gcc ${program})
lock_fixture(gxx g++ app.cpp -std=c++17 -g -O2)
lock_fixture(clangxx clang++ app.cpp -std=c++17 -gdwarf-5 -O2)
lock_fixture(musl musl-gcc store.c -g -DSTANDALONE)

# rustup leaves a rustc on the PATH even where it has no toolchain.
execute_process(COMMAND rustc --version RESULT_VARIABLE rustc_failed OUTPUT_QUIET ERROR_QUIET)
if(NOT rustc_failed)
    lock_fixture(rust rustc app.rs -g)
endif()
