cmake_minimum_required(VERSION 3.18)
project(perfspy VERSION 0.1.0 LANGUAGES C ASM)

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
include(cmake/layers.cmake)
if(PERFSPY_STATIC)
    include(cmake/static.cmake)
endif()

add_subdirectory(sdk)

# Each folder may include only those above it.
add_subdirectory(base)
add_subdirectory(profile)
add_subdirectory(render)
add_subdirectory(symbolize)
add_subdirectory(bpf)
add_subdirectory(sampler)
add_subdirectory(cmd)
include(cmake/package.cmake)

if(PERFSPY_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
