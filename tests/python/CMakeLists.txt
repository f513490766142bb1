perfspy_test(python)
add_dependencies(test_python perfspy workloads)
