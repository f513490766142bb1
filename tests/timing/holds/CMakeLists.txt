perfspy_test(holds LABEL sanitized_in_ci)
add_dependencies(test_holds perfspy workloads)
set_tests_properties(holds PROPERTIES RUN_SERIAL ON)
