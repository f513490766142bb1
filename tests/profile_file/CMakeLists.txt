perfspy_test(profile_file perfspy_profile)
target_sources(test_profile_file PRIVATE ../cmd/cli.c)
add_dependencies(test_profile_file perfspy workloads)
