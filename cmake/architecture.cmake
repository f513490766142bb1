# Picks the architecture. Each layer that depends on it has neutral headers in arch/, and their implementations in
# arch/NAME/. Those of other architectures are not built. cmake/arch/NAME.cmake sets PERFSPY_ARCH_LIBRARIES.

set(PERFSPY_ARCH "${CMAKE_SYSTEM_PROCESSOR}")
if(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/arch/${PERFSPY_ARCH}.cmake")
    message(FATAL_ERROR "perfspy has not been ported to ${PERFSPY_ARCH}.")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/arch/${PERFSPY_ARCH}.cmake")

# Lets the current layer's neutral headers include those in its arch/NAME/ as "LAYER_arch/file.h", from `root`.
function(perfspy_export_arch_headers root)
    get_filename_component(layer "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
    if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/arch/${PERFSPY_ARCH}")
        file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/arch/${PERFSPY_ARCH}" "${root}/${layer}_arch" SYMBOLIC)
    endif()
endfunction()
