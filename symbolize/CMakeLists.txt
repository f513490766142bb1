pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf libdeflate liblzma libzstd)
pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(LIBIBERTY iberty REQUIRED)
perfspy_layer(symbolize perfspy_profile PkgConfig::LIBDW PkgConfig::LIBUNWIND PkgConfig::ZLIB ${LIBIBERTY}
    ${PERFSPY_ARCH_LIBRARIES} ${CMAKE_DL_LIBS})
