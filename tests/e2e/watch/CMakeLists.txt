perfspy_test(watch)
add_dependencies(test_watch perfspy workload_chain)
