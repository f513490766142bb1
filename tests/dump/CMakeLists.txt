perfspy_test(dump)
add_dependencies(test_dump perfspy workloads)
