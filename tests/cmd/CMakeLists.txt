perfspy_test(cmd perfspy_cmd)
add_dependencies(test_cmd perfspy workloads)
