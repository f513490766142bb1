#include "symbolize/jit/jit.h"

#include <fnmatch.h>

#include "base/files.h"

static const struct jit_traits jits[JIT_COUNT] = {
    [JIT_V8] = {.binaries = {"node", "nodejs", "node[-0-9][0-9]*", "libnode.so*"},
                .for_names = "Start node with --perf-basic-prof --interpreted-frames-native-stack.",
                .keeps_frame_pointers = true},
    [JIT_JVM] = {.binaries = {"libjvm.so"},
                 .for_names =
                     "Once the JVM has warmed up, run `jcmd PID Compiler.perfmap` (JDK 17 or later), and then record.",
                 .for_more_names = "The JVM has compiled it since: run `jcmd PID Compiler.perfmap` again.",
                 .for_callers = "Start the JVM with -XX:+PreserveFramePointer.",
                 .callers_flag = "-XX:+PreserveFramePointer"},
    [JIT_DOTNET] = {.binaries = {"libcoreclr.so"},
                    .for_names = "Start it with DOTNET_PerfMapEnabled=1 in its environment."},
    [JIT_ERLANG] = {.binaries = {"beam.smp"},
                    .for_names = "Start erl with +JPperf true.",
                    .for_callers = "Start erl with +JPperf true."},
    [JIT_PYTHON] = {.evaluators = {"_PyEval_EvalFrameDefault", "_TAIL_CALL_", "_PyJIT"},
                    .for_names = "It is made by Python's JIT, or by an extension that compiles code."},
};

const struct jit_traits *jit_traits(enum jit jit)
{
    return &jits[jit];
}

enum jit jit_recognise(const struct elf_file *file)
{
    for (enum jit jit = 0; jit < JIT_COUNT; jit++)
        for (const char *const *glob = jits[jit].binaries; *glob; glob++)
            if (fnmatch(*glob, path_basename(file->path), 0) == 0)
                return jit;
    return JIT_UNKNOWN;
}
