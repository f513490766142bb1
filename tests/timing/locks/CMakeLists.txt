perfspy_test(lock_timing LABEL plain_in_ci)
add_dependencies(test_lock_timing perfspy workloads)
set_tests_properties(lock_timing PROPERTIES RUN_SERIAL ON)
