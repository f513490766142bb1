cmake_minimum_required(VERSION 3.18)
project(perfspy VERSION 0.2.0 LANGUAGES C ASM)

option(PERFSPY_TESTS "Build the tests and their workloads" OFF)
option(PERFSPY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PERFSPY_FUZZ "The same, and for libFuzzer, which takes Clang" OFF)
option(PERFSPY_STATIC "Link a program that needs no library" OFF)
option(PERFSPY_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/architecture.cmake)
include(cmake/layers.cmake)
if(PERFSPY_STATIC)
    include(cmake/static.cmake)
endif()

add_subdirectory(sdk)

# Each folder may include only those above it.
set(layers base profile render symbolize bpf preload sampler cmd)
foreach(layer IN LISTS layers)
    add_subdirectory(${layer})
endforeach()
add_custom_target(check_includes COMMAND "${CMAKE_COMMAND}" "-DLAYERS=${layers}" -P cmake/check_includes.cmake
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
add_dependencies(perfspy_base check_includes)
include(cmake/package.cmake)

if(PERFSPY_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
