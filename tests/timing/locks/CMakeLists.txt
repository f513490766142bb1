perfspy_test(lock_timing)
add_dependencies(test_lock_timing perfspy workloads)
set_tests_properties(lock_timing PROPERTIES RUN_SERIAL ON)
set_property(TEST lock_timing APPEND PROPERTY LABELS shares_only)
