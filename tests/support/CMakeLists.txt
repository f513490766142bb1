pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
perfspy_layer(support perfspy_base PkgConfig::CRITERION PkgConfig::JANSSON m)
target_compile_definitions(perfspy_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
