perfspy_test(layout)
target_compile_definitions(test_layout PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}" C_COMPILER="${CMAKE_C_COMPILER}")
