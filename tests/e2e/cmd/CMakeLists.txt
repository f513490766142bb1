perfspy_test(cmd perfspy_cmd perfspy_sketch)
add_dependencies(test_cmd perfspy workloads)
