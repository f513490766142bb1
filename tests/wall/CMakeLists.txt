perfspy_test(wall)
add_dependencies(test_wall perfspy workloads)
