pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

perfspy_layer(render perfspy_profile PkgConfig::JANSSON)
perfspy_embed(perfspy_render flamegraph_script flamegraph.js)
perfspy_embed(perfspy_render flamegraph_style flamegraph.css)
