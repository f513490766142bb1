perfspy_test(crowds LABEL plain_in_ci)
add_dependencies(test_crowds perfspy workloads)
set_tests_properties(crowds PROPERTIES COST 100 RUN_SERIAL ON)
