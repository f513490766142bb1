# For PERFSPY_STATIC: finds each library as an archive, and links the program with no loader.
cmake_minimum_required(VERSION 3.22)

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(PKG_CONFIG_ARGN --static)
target_link_options(perfspy_settings INTERFACE -static)
# Debian's libwebsockets needs these, and does not say so.
set(CMAKE_C_STANDARD_LIBRARIES "-lssl -lcrypto -lz")

# Debian has no archive of Zydis. Its decoder needs only the headers of Zycore.
set(PERFSPY_ZYDIS_SOURCE "" CACHE PATH "The source of Zydis 4, as `apt-get source zydis` gives it")
if(NOT EXISTS "${PERFSPY_ZYDIS_SOURCE}/src/Decoder.c")
    message(FATAL_ERROR "Set PERFSPY_ZYDIS_SOURCE to the source of Zydis 4, or use scripts/package, which fetches it.")
endif()
set(sources Decoder.c DecoderData.c Register.c SharedData.c)
list(TRANSFORM sources PREPEND "${PERFSPY_ZYDIS_SOURCE}/src/")
add_library(zydis STATIC ${sources})
target_include_directories(zydis SYSTEM PUBLIC "${PERFSPY_ZYDIS_SOURCE}/include" PRIVATE "${PERFSPY_ZYDIS_SOURCE}/src")
add_library(Zydis::Zydis ALIAS zydis)
