# For PERFSPY_STATIC: finds each library as an archive, and links the program with no loader.
cmake_minimum_required(VERSION 3.22)

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(PKG_CONFIG_ARGN --static)
target_link_options(perfspy_settings INTERFACE -static)
# Debian's libwebsockets needs these, and does not say so.
set(CMAKE_C_STANDARD_LIBRARIES "-lssl -lcrypto -lz")
