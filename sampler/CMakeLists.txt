# The recorder, and what is built on it.
set(spanning recorder.c recorder.h inspect.c inspect.h inspect_tasks.c inspect_tasks.h deadlocks.c deadlocks.h)

# What both threads use.
file(GLOB shared CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.c *.h)
list(REMOVE_ITEM shared ${spanning})
perfspy_sublayer(sampler_shared PATHS ${shared} arch target runtimes USES perfspy_symbolize perfspy_preload Threads::Threads)

# The backend's thread and the main thread. Neither can include the other.
perfspy_sublayer(capture PATHS capture USES perfspy_sampler_shared)
perfspy_sublayer(pipeline PATHS pipeline USES perfspy_sampler_shared)

# What spans both.
perfspy_sublayer(recorder PATHS ${spanning} sources USES perfspy_capture perfspy_pipeline perfspy_sdk)

add_library(perfspy_sampler STATIC)
target_link_libraries(perfspy_sampler PUBLIC perfspy_sampler_shared perfspy_capture perfspy_pipeline perfspy_recorder)
