perfspy_test(greenlets)
target_sources(test_greenlets PRIVATE ../dump/dump.c)
add_dependencies(test_greenlets perfspy)
