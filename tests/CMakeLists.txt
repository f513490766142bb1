enable_language(CXX)
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# How many of a suite's tests run at once. A folder whose tests allow for busy CPUs can raise it.
set(test_jobs 1)

# perfspy_test(NAME LIBRARIES... [LABEL MORE]) builds every C file in the current folder into the program
# tests/test_NAME, which ctest knows as NAME.
# Its label is the top folder that it is in, such as unit, e2e or timing.
#
# ctest runs two suites at once. A suite says what it cannot share with set_tests_properties:
#   RUN_SERIAL ON             it needs the machine to itself
#   RESOURCE_LOCK every_cpu   it keeps every CPU busy, or would be starved beside one that does
#   COST 100                  it is long, and starts first so that the two lanes end together
#
# .ci/run runs most suites twice: plain with every Python, and then under the sanitizers. To save time, a slow one can
# choose either with LABEL:
#   plain_in_ci       its C code is run by other suites too, or it needs the pace of the plain build
#   sanitized_in_ci   it does the same with any Python
function(perfspy_test name)
    cmake_parse_arguments(suite "" LABEL "" ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE perfspy_support ${suite_UNPARSED_ARGUMENTS})
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    add_test(NAME ${name} COMMAND test_${name} --jobs ${test_jobs})
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
    string(REGEX MATCH "^[^/]+" label "${folder}")
    set_property(TEST ${name} PROPERTY LABELS ${label} ${suite_LABEL})
endfunction()

# Sets `variable` to the path of a program that builds fixtures, or to a false value. Only GCC builds for another machine.
function(perfspy_find_fixture_tool variable program)
    if(CMAKE_CROSSCOMPILING AND program MATCHES "^g(cc|\\+\\+)$")
        set(program ${CMAKE_LIBRARY_ARCHITECTURE}-${program})
    elseif(CMAKE_CROSSCOMPILING)
        set(${variable} "" PARENT_SCOPE)
        return()
    endif()
    find_program(FIXTURE_TOOL_${program} ${program})
    set(${variable} "${FIXTURE_TOOL_${program}}" PARENT_SCOPE)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt unit/*/*/CMakeLists.txt)
foreach(folder IN LISTS folders)
    get_filename_component(folder "${folder}" DIRECTORY)
    add_subdirectory("${folder}")
endforeach()
