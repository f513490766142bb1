perfspy_test(languages LABEL sanitized_in_ci)
add_dependencies(test_languages perfspy workloads)
set_tests_properties(languages PROPERTIES COST 100 RESOURCE_LOCK every_cpu)
