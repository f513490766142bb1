perfspy_test(import perfspy_render LABEL sanitized_in_ci)
