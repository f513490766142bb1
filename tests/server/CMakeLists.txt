perfspy_test(server)
add_dependencies(test_server perfspy workload_marked_up)
