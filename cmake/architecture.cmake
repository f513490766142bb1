# Picks the architecture. Each layer that depends on it has neutral headers in arch/, and their implementations in
# arch/NAME/. Those of other architectures are not built.

set(PERFSPY_ARCH "${CMAKE_SYSTEM_PROCESSOR}")
if(NOT IS_DIRECTORY "${PROJECT_SOURCE_DIR}/sampler/arch/${PERFSPY_ARCH}")
    message(FATAL_ERROR "perfspy has not been ported to ${PERFSPY_ARCH}.")
endif()
