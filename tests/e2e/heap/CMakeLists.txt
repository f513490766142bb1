perfspy_test(heap perfspy_base)
add_dependencies(test_heap perfspy workloads)
set_tests_properties(heap PROPERTIES RESOURCE_LOCK every_cpu)
