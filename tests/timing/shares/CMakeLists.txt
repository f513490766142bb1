perfspy_test(shares)
add_dependencies(test_shares perfspy workloads)
set_tests_properties(shares PROPERTIES RUN_SERIAL ON)
