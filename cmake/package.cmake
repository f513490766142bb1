# What is installed besides the C SDK, and the .deb that `cpack` makes of it all.
include(GNUInstallDirs)

install(TARGETS perfspy)
install(FILES man/perfspy.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)
install(FILES examples/perfspy-watch.service DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")

set(PERFSPY_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python SDK is installed, under the prefix")
install(DIRECTORY sdk/python/perfspy DESTINATION "${PERFSPY_PYTHON_DIR}" PATTERN __pycache__ EXCLUDE)

# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
set(PERFSPY_ZSH_DIR zsh/site-functions CACHE STRING "Where zsh's completions are installed, under the data folder")
set(shells bash zsh fish)
set(places bash-completion/completions/perfspy ${PERFSPY_ZSH_DIR}/_perfspy fish/vendor_completions.d/perfspy.fish)
foreach(shell place IN ZIP_LISTS shells places)
    get_filename_component(name ${place} NAME)
    get_filename_component(folder ${place} DIRECTORY)
    add_custom_command(OUTPUT completions.${shell} COMMAND perfspy completions ${shell} > completions.${shell}
        DEPENDS perfspy)
    list(APPEND scripts completions.${shell})
    install(FILES "${PROJECT_BINARY_DIR}/completions.${shell}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}"
        RENAME ${name})
endforeach()
add_custom_target(completions ALL DEPENDS ${scripts})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The perfspy maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler that shows who holds the lock")
set(CPACK_PACKAGE_DESCRIPTION "Samples a running native or Python process, and shows where the time goes
and who holds a mutex or the GIL, as a flamegraph, a timeline or a CI verdict.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(CMAKE_CROSSCOMPILING)
    # dpkg-shlibdeps knows only installed packages. These are Debian 12's names for what the program loads.
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libbpf1, libc6 (>= 2.36), libdeflate0, libdw1, libelf1, libjansson4, liblzma5, \
libncursesw6, libprotobuf-c1, libsqlite3-0, libtinfo6, libunistring2, libunwind8, libwebsockets17, libzstd1, zlib1g")
else()
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1, python3")
include(CPack)
