perfspy_test(memory perfspy_render LABEL plain_in_ci)
add_dependencies(test_memory perfspy workload_growth)
set_tests_properties(memory PROPERTIES RUN_SERIAL ON)
