perfspy_test(heap perfspy_base LABEL plain_in_ci)
add_dependencies(test_heap perfspy workloads)
set_tests_properties(heap PROPERTIES RESOURCE_LOCK every_cpu)
