perfspy_test(wakes perfspy_sampler LABEL sanitized_in_ci)
add_dependencies(test_wakes workloads)
