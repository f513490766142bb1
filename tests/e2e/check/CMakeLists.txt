perfspy_test(check)
add_dependencies(test_check perfspy workloads)
