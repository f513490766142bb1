pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf libdeflate libzstd)
pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
find_library(LIBIBERTY iberty REQUIRED)
if(NOT TARGET Zydis::Zydis)
    find_package(zydis 4 CONFIG REQUIRED)
endif()
perfspy_layer(symbolize perfspy_profile PkgConfig::LIBDW PkgConfig::LIBUNWIND PkgConfig::ZLIB ${LIBIBERTY} Zydis::Zydis
    ${CMAKE_DL_LIBS})
