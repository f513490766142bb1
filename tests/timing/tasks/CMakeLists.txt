perfspy_test(tasks LABEL plain_in_ci)
add_dependencies(test_tasks perfspy workloads)
set_tests_properties(tasks PROPERTIES RUN_SERIAL ON)
