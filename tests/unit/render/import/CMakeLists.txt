perfspy_test(import perfspy_render)
