perfspy_test(namesakes)
add_dependencies(test_namesakes perfspy)
