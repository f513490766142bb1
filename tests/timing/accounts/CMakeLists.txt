perfspy_test(accounts)
add_dependencies(test_accounts perfspy workloads)
set_tests_properties(accounts PROPERTIES RUN_SERIAL ON LABELS "timing;shares_only")
