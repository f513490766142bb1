perfspy_test(record)
add_dependencies(test_record perfspy workloads)
set_tests_properties(record PROPERTIES COST 100)
