perfspy_test(locks)
add_dependencies(test_locks perfspy workloads)
set_tests_properties(locks PROPERTIES RESOURCE_LOCK every_cpu)
