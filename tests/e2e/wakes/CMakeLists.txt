perfspy_test(wakes perfspy_sampler)
add_dependencies(test_wakes workloads)
