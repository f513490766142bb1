perfspy_test(why LABEL sanitized_in_ci)
add_dependencies(test_why perfspy workloads)
