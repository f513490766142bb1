perfspy_test(why)
add_dependencies(test_why perfspy workloads)
