# What glibc's loader may put for $PLATFORM in our own programs and in 32-bit ones, and how to build one of those.
set(PERFSPY_PLATFORMS aarch64)
set(PERFSPY_NARROW_PLATFORMS v7l,v8l)
find_program(PERFSPY_NARROW_CLANG clang REQUIRED)
set(PERFSPY_NARROW_COMPILER "${PERFSPY_NARROW_CLANG}" --target=arm-linux-gnueabihf "--ld-path=${CMAKE_LINKER}")

# The heap library has no libgcc, where the compiler would look for atomic operations.
set(PERFSPY_PRELOAD_OPTIONS -mno-outline-atomics)

set(PERFSPY_ARCH_LIBRARIES "")

# How the tests build code whose branches the CPU checks.
set(PERFSPY_BRANCH_PROTECTION -mbranch-protection=standard)
