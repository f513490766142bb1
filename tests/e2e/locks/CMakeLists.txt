perfspy_test(locks)
add_dependencies(test_locks perfspy workloads)
