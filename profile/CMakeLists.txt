pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3>=3.37)
perfspy_layer(profile perfspy_base PkgConfig::SQLITE m)
perfspy_embed(perfspy_profile profile_tables_sql file/tables.sql)
perfspy_embed(perfspy_profile profile_views_sql file/views.sql)
