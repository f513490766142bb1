perfspy_test(diff perfspy_render perfspy_sketch)
add_dependencies(test_diff perfspy)
