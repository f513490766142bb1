# What the fuzzers read and run against, as small as it can be made.
foreach(name frames globals)
    add_library(fuzz_${name} MODULE fixtures/${name}.c)
    target_compile_options(fuzz_${name} PRIVATE -O2 -g -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
    target_link_options(fuzz_${name} PRIVATE -nostdlib -Wl,-z,noseparate-code,-z,norelro)
    set_target_properties(fuzz_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets STATIC ${sources})
perfspy_export_headers(fuzz_targets PUBLIC)
target_link_libraries(fuzz_targets PUBLIC perfspy_cmd perfspy_sketch ${CMAKE_DL_LIBS})
target_link_options(fuzz_targets PUBLIC -Wl,--wrap=process_vm_readv)
target_compile_definitions(fuzz_targets PRIVATE
    TESTS_DIR="${PROJECT_SOURCE_DIR}/tests" FIXTURE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(fuzz_targets fuzz_frames fuzz_globals)

perfspy_test(fuzz fuzz_targets)

add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer/main.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
