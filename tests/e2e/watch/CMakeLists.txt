perfspy_test(watch LABEL sanitized_in_ci)
add_dependencies(test_watch perfspy workload_chain)
