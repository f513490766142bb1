perfspy_test(record)
add_dependencies(test_record perfspy workloads)
