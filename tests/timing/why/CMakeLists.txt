perfspy_test(why_timing)
add_dependencies(test_why_timing perfspy workloads)
set_tests_properties(why_timing PROPERTIES RUN_SERIAL ON)
set_property(TEST why_timing APPEND PROPERTY LABELS shares_only)
