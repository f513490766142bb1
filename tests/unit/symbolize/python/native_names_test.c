#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "oracle.h"
#include "symbolize/runtimes/python/native_names.h"

TestEachPython(native_names, built_in_functions_get_their_own_name_or_none)
{
    struct oracle oracle = oracle_start(python, "builtins");
    struct elf_file *file = open_binary(oracle.binary);
    struct python_builtins builtins;
    python_builtins_init(&builtins, file);
    size_t named = 0;
    ARRAY_EACH(row, &oracle.rows) {
        const char *truth = row->fields[1];
        const char *name = python_builtins_find(&builtins, oracle.interpreter.runtime_elf_address + row_number(row, 0));
        bool is_needed = !strcmp(truth, "sorted") || !strcmp(truth, "sort") || !strcmp(truth, "search");
        if (name ? strcmp(name, truth) != 0 : is_needed)
            cr_assert_fail("%s is called %s", truth, name ? name : "nothing");
        named += name != NULL;
    }
    cr_assert_gt(named, oracle.rows.count * 8 / 10, "%zu of %zu", named, oracle.rows.count);
    python_builtins_deinit(&builtins);
    elf_file_close(file);
}

Test(native_names, passing_a_call_on_is_plumbing)
{
    const char *const names[] = {
        "_PyEval_EvalFrameDefault",      "_PyObject_VectorcallTstate", "_TAIL_CALL_BINARY_OP", "slot_tp_init",
        "cfunction_vectorcall_FASTCALL", "PyObject_CallOneArg",        "pymain_run_file",      "gen_send_ex2",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect(python_is_plumbing(names[i]), "%s", names[i]);
}

Test(native_names, work_and_the_functions_of_an_embedding_program_are_not_plumbing)
{
    const char *const names[] = {
        "builtin_sorted",  "list_sort", "sre_search",    "_Py_dict_lookup", "gc_collect_main", "take_gil",
        "PyObject_Calloc", "main",      "method_lookup", "slot_alloc",      "run_module",      "",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        cr_expect_not(python_is_plumbing(names[i]), "%s", names[i]);
}
