perfspy_test(why_timing LABEL plain_in_ci)
add_dependencies(test_why_timing perfspy workloads)
set_tests_properties(why_timing PROPERTIES RUN_SERIAL ON)
