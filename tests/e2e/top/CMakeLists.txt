perfspy_test(top)
add_dependencies(test_top perfspy workloads)
