perfspy_test(crowds)
add_dependencies(test_crowds perfspy workloads)
set_tests_properties(crowds PROPERTIES COST 100 RUN_SERIAL ON)
