#include "symbolize/jit/jit.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/memory.h"

enum jit jit_recognise(const struct elf_file *file)
{
    static const struct {
        const char *glob;
        enum jit jit;
    } binaries[] = {
        {"node", JIT_V8},         {"nodejs", JIT_V8},     {"node[-0-9][0-9]*", JIT_V8},
        {"libnode.so*", JIT_V8},  {"libjvm.so", JIT_JVM}, {"libcoreclr.so", JIT_DOTNET},
        {"beam.smp", JIT_ERLANG},
    };
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (fnmatch(binaries[i].glob, path_basename(file->path), 0) == 0)
            return binaries[i].jit;
    return JIT_UNKNOWN;
}

struct jit_advice jit_advice(enum jit jit)
{
    static const struct jit_advice known[JIT_COUNT] = {
        [JIT_V8] = {.for_names = "Start node with --perf-basic-prof."},
        [JIT_JVM] = {"Once the JVM has warmed up, run `jcmd PID Compiler.perfmap` (JDK 17 or later), and then record.",
                     "The JVM has compiled it since: run `jcmd PID Compiler.perfmap` again.",
                     "Start the JVM with -XX:+PreserveFramePointer."},
        [JIT_DOTNET] = {.for_names = "Start it with DOTNET_PerfMapEnabled=1 in its environment."},
        [JIT_ERLANG] = {.for_names = "Start erl with +JPperf true.", .for_callers = "Start erl with +JPperf true."},
        [JIT_PYTHON] = {.for_names = "It is made by Python's JIT, or by an extension that compiles code."},
    };
    return (struct jit_advice){
        known[jit].for_names ?: "No file that perfspy can read holds that code.",
        known[jit].for_more_names ?: "The process's perf map does not cover that code.",
        known[jit].for_callers ?: "Its callers can be found only where it keeps frame pointers.",
    };
}
