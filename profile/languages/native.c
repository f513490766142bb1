/* The conventions of C, C++ and Rust, whose frames cannot be told from one another. */
#include "base/text.h"
#include "profile/language.h"

/* A Rust name may be "<alloc::vec::Vec<T> as Drop>::drop". Many C++ projects have a namespace "core" of their own, so
 * Rust's is known by its modules. */
static bool is_in_runtime_namespace(const char *name)
{
    static const char *const namespaces[] = {"std::", "__gnu_cxx::", "__cxxabiv1::", "__gthread_", NULL};
    static const char *const rust_modules[] = {
        "alloc::",       "array::",   "boxed::",  "cell::", "char::",       "clone::", "cmp::",
        "collections::", "convert::", "fmt::",    "hash::", "intrinsics::", "iter::",  "mem::",
        "num::",         "ops::",     "option::", "ptr::",  "raw_vec::",    "rc::",    "result::",
        "slice::",       "str::",     "string::", "sync::", "unicode::",    "vec::",   NULL};
    name += *name == '<';
    if (text_starts_with(name, "core::") || text_starts_with(name, "alloc::"))
        return text_starts_with_any(strstr(name, "::") + 2, rust_modules);
    return text_starts_with_any(name, namespaces);
}

/* An inlined function may have only its bare name, so its file is looked at too. */
static bool is_runtime(const char *function, const char *file)
{
    return is_in_runtime_namespace(function) || strstr(function, "@plt") || strstr(file, "/include/c++/") ||
           text_starts_with(file, "/rustc/");
}

const struct language_traits native_language = {
    .name = "native",
    .folders = (const struct install_folder[]){{"/include/c++/", "c++/", true},
                                               {"/rustc/", "rustc/", true},
                                               {"/.cargo/registry/src/", "cargo/", true},
                                               {0}},
    .runtime_binaries = (const char *const[]){"libc.so", "libc-2.", "libm.so", "libm-2.", "libpthread", "libdl.so",
                                              "librt.so", "ld-linux", "ld-musl", "ld-2.", "libstdc++", "libc++",
                                              "libgcc_s.", "libstd-", "[vdso]", NULL},
    .is_runtime = is_runtime,
};
