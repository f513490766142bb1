perfspy_test(check LABEL plain_in_ci)
add_dependencies(test_check perfspy workloads)
