perfspy_test(gate perfspy_sketch LABEL sanitized_in_ci)
