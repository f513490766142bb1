perfspy_test(dump)
add_dependencies(test_dump perfspy workloads)
set_tests_properties(dump PROPERTIES COST 100)
