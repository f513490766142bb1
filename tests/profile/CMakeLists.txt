add_subdirectory(sketch)
perfspy_test(profile perfspy_sketch)
