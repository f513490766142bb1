perfspy_test(record LABEL sanitized_in_ci)
add_dependencies(test_record perfspy workloads)
set_tests_properties(record PROPERTIES COST 100)
set_tests_properties(record PROPERTIES RESOURCE_LOCK every_cpu)
