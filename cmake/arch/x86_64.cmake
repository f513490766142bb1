# What glibc's loader may put for $PLATFORM in our own programs and in 32-bit ones, and how to build one of those.
set(PERFSPY_PLATFORMS x86_64,haswell,xeon_phi)
set(PERFSPY_NARROW_PLATFORMS i686,i586)
set(PERFSPY_NARROW_COMPILER "${CMAKE_C_COMPILER}" -m32)

# How the tests build code whose branches the CPU checks.
set(PERFSPY_BRANCH_PROTECTION -fcf-protection -Wl,-z,ibtplt)

# Zydis decodes instructions.
set(PERFSPY_ARCH_LIBRARIES Zydis::Zydis)
if(NOT PERFSPY_STATIC)
    find_package(zydis 4 CONFIG REQUIRED)
    return()
endif()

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
