perfspy_test(causes perfspy_sketch)
