perfspy_test(shares LABEL plain_in_ci)
add_dependencies(test_shares perfspy workloads)
set_tests_properties(shares PROPERTIES RUN_SERIAL ON)
