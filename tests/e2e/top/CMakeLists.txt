perfspy_test(top LABEL sanitized_in_ci)
add_dependencies(test_top perfspy workloads)
