perfspy_test(python_objects perfspy_symbolize)
target_compile_definitions(test_python_objects PRIVATE FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
