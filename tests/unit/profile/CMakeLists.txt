perfspy_test(profile perfspy_sketch)
