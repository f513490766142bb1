perfspy_test(wall)
add_dependencies(test_wall perfspy workloads)
set_tests_properties(wall PROPERTIES RUN_SERIAL ON)
