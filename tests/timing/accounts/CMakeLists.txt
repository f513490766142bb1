perfspy_test(accounts LABEL plain_in_ci)
add_dependencies(test_accounts perfspy workloads)
set_tests_properties(accounts PROPERTIES RUN_SERIAL ON)
