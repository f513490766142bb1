perfspy_test(gate perfspy_sketch)
add_dependencies(test_gate perfspy workloads)
