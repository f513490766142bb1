perfspy_test(faults PkgConfig::LIBBPF LABEL plain_in_ci)
add_dependencies(test_faults perfspy workloads)
