add_custom_target(workloads)

# perfspy_workload(NAME EXECUTABLE|MODULE|SHARED SOURCE) builds workloads/NAME, or NAME.so, as released software is built.
function(perfspy_workload name kind source)
    set(target workload_${name})
    if(kind STREQUAL EXECUTABLE)
        add_executable(${target} ${source})
    else()
        add_library(${target} ${kind} ${source})
    endif()
    target_compile_options(${target} PRIVATE -O2 -g -fomit-frame-pointer -Wall -Wextra $<$<BOOL:${PERFSPY_WERROR}>:-Werror>)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name}
        PREFIX ""
        CXX_STANDARD 17
        POSITION_INDEPENDENT_CODE ON
        BUILD_RPATH_USE_ORIGIN ON
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/workloads"
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/workloads")
    add_dependencies(workloads ${target})
endfunction()

# Each source is a program of its own name, except for those that are built in a special way below.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.c */*.cpp)
list(FILTER programs EXCLUDE REGEX "/(lock_library|plt_callee|plugin|rebuilt|span_plugin|sqlite_threads)\\.")
foreach(source IN LISTS programs)
    get_filename_component(name ${source} NAME_WE)
    perfspy_workload(${name} EXECUTABLE ${source})
endforeach()
target_compile_options(workload_sleepers PRIVATE -fno-omit-frame-pointer)

perfspy_workload(protected EXECUTABLE stacks/in_signal_handler.c)
list(GET PERFSPY_BRANCH_PROTECTION 0 protection)
target_compile_options(workload_protected PRIVATE ${protection})

foreach(name rebuilt rebuilt_plain rebuilt_again rebuilt_again_plain)
    perfspy_workload(${name} EXECUTABLE gate/rebuilt.cpp)
    if(name MATCHES again)
        target_compile_definitions(workload_${name} PRIVATE REBUILT)
    endif()
    if(name MATCHES plain)
        target_link_options(workload_${name} PRIVATE -Wl,--strip-debug)
    endif()
endforeach()

perfspy_workload(exec_chain2 EXECUTABLE threads/exec_chain.c)
target_compile_definitions(workload_exec_chain2 PRIVATE SECOND)

perfspy_workload(plugin_a MODULE stacks/plugin.c)
perfspy_workload(plugin_b MODULE stacks/plugin.c)
target_compile_definitions(workload_plugin_a PRIVATE PLUGIN_BURN=plugin_a_burn "PLUGIN_LETTER='a'")
target_compile_definitions(workload_plugin_b PRIVATE PLUGIN_BURN=plugin_b_burn "PLUGIN_LETTER='b'")

perfspy_workload(plt_callee SHARED stacks/plt_callee.c)
target_link_libraries(workload_plt_loop PRIVATE workload_plt_callee)

perfspy_workload(lock_library SHARED locks/lock_library.c)
target_link_libraries(workload_lock_kinds PRIVATE workload_lock_library)

foreach(name marked_up span_cost span_scribbler span_self span_server span_story)
    target_link_libraries(workload_${name} PRIVATE perfspy::sdk)
endforeach()
perfspy_workload(span_plugin MODULE spans/span_plugin.c)
target_link_libraries(workload_span_plugin PRIVATE perfspy::sdk)

pkg_check_modules(SQLITE IMPORTED_TARGET sqlite3)
if(SQLITE_FOUND)
    perfspy_workload(sqlite_threads EXECUTABLE locks/sqlite_threads.c)
    target_link_libraries(workload_sqlite_threads PRIVATE PkgConfig::SQLITE)
endif()
