perfspy_test(python_sdk)
add_dependencies(test_python_sdk perfspy)
