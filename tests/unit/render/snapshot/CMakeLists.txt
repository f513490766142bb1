perfspy_test(snapshot_file perfspy_render)
target_sources(test_snapshot_file PRIVATE ../import/imported.c)
