perfspy_test(shares)
add_dependencies(test_shares perfspy workloads)
set_tests_properties(shares PROPERTIES RUN_SERIAL ON)
set_property(TEST shares APPEND PROPERTY LABELS shares_only)
