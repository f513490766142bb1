enable_language(CXX)
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# perfspy_test(NAME LIBRARIES...) builds every C file in the current folder into the test program test_NAME.
function(perfspy_test name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE perfspy_support ${ARGN})
    add_test(NAME ${name} COMMAND test_${name} --jobs 1)
    # These compare shares of time with the truth, which is clearest with the machine to themselves.
    if(name MATCHES "^(accounts|locks|record|wall)$")
        set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
    endif()
    # Chromium starts several times slower beside Pythons that spin on every CPU.
    if(name MATCHES "^(python|render|server)$")
        set_tests_properties(${name} PROPERTIES RESOURCE_LOCK every_cpu)
    endif()
    # The longest go first, so that the two lanes end together.
    if(name MATCHES "^(python|dump)$")
        set_tests_properties(${name} PROPERTIES COST 100)
    endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
    get_filename_component(folder "${folder}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()
