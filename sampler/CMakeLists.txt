if(NOT TARGET Zydis::Zydis)
    find_package(zydis 4 CONFIG REQUIRED)
endif()
perfspy_layer(sampler perfspy_sdk perfspy_symbolize perfspy_bpf Threads::Threads Zydis::Zydis)
