# These change or sample the whole machine, so ctest does not know of them. scripts/old-kernel runs them in a virtual one.
add_executable(test_hotplug hotplug_test.c system_test.c throttle_test.c)
target_link_libraries(test_hotplug PRIVATE perfspy_support)
add_dependencies(test_hotplug perfspy workloads)
set_target_properties(test_hotplug PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
