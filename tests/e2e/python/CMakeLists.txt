perfspy_test(python perfspy_bpf LABEL plain_in_ci)
add_dependencies(test_python perfspy workloads)
set_tests_properties(python PROPERTIES RESOURCE_LOCK every_cpu COST 100)
