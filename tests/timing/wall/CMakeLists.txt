perfspy_test(wall LABEL plain_in_ci)
add_dependencies(test_wall perfspy workloads)
set_tests_properties(wall PROPERTIES RUN_SERIAL ON)
