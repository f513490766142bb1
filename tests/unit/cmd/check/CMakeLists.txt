perfspy_test(check_outputs perfspy_cmd)
target_sources(test_check_outputs PRIVATE ../../render/import/imported.c)
