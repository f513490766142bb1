perfspy_test(install LABEL plain_in_ci)
add_dependencies(test_install completions workloads)
target_compile_definitions(test_install PRIVATE
    CMAKE_PROGRAM="${CMAKE_COMMAND}" CPACK_PROGRAM="${CMAKE_CPACK_COMMAND}")
