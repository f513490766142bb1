set(test_jobs 3)
perfspy_test(loops LABEL plain_in_ci)
add_dependencies(test_loops perfspy workloads)
set_tests_properties(loops PROPERTIES RUN_SERIAL ON)
