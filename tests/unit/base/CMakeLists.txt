perfspy_test(base perfspy_base)
