perfspy_test(cmd perfspy_cmd perfspy_sketch LABEL sanitized_in_ci)
add_dependencies(test_cmd perfspy workloads)
