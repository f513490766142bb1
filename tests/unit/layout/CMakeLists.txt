perfspy_test(layout LABEL plain_in_ci)
target_compile_definitions(test_layout PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}" C_COMPILER="${CMAKE_C_COMPILER}")
