perfspy_test(gate perfspy_sketch)
