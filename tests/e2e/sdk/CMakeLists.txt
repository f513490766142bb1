perfspy_test(sdk LABEL sanitized_in_ci)
target_compile_definitions(test_sdk PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}")
add_dependencies(test_sdk perfspy
    workload_span_host workload_span_plugin workload_span_scribbler workload_span_self workload_span_server
    workload_span_story)
