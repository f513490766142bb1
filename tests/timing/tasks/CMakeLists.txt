perfspy_test(tasks)
add_dependencies(test_tasks perfspy workloads)
set_tests_properties(tasks PROPERTIES RUN_SERIAL ON)
