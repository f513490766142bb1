add_library(perfspy_sdk INTERFACE)
target_include_directories(perfspy_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
