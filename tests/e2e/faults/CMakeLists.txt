perfspy_test(faults PkgConfig::LIBBPF)
add_dependencies(test_faults perfspy workloads)
