perfspy_test(python perfspy_bpf)
add_dependencies(test_python perfspy workloads)
