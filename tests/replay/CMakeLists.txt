perfspy_test(replay perfspy_replay)
target_compile_definitions(test_replay PRIVATE CAPTURES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/arch/${PERFSPY_ARCH}")

# The captures use the stored binary, which only `refresh` rebuilds. This keeps its source compiling, and linted.
add_library(replay_known OBJECT programs/known.c)
target_include_directories(replay_known PRIVATE arch/${PERFSPY_ARCH})
