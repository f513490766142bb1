#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "oracle.h"
#include "support/scratch.h"
#include "symbolize/runtimes/python/locals.h"
#include "symbolize/runtimes/python/repr.h"
#include "symbolize/runtimes/python/thread_names.h"

TestEachPython(objects, values_read_as_repr_gives_them)
{
    struct oracle oracle = oracle_start(python, "values");
    struct python_reader reader = python_reader_for(&oracle.interpreter, oracle.pid);
    cr_assert_gt(oracle.rows.count, 100);
    ARRAY_EACH(row, &oracle.rows) {
        AUTO_FREE char *text = python_repr(&reader, row_number(row, 0));
        cr_assert_str_eq(text, row->fields[1], "%s, not %s", text, row->fields[1]);
    }
}

TestEachPython(objects, a_function_has_its_bound_variables_arguments_first_and_a_module_has_none)
{
    struct oracle oracle = oracle_start(python, "frames");
    cr_assert_eq(oracle.rows.count, 2);
    ARRAY_EACH(row, &oracle.rows) {
        local_list locals = {0};
        python_read_locals(&oracle.interpreter, oracle.pid, row_number(row, 0), &locals);
        const char *text = "";
        ARRAY_EACH(local, &locals)
            text = scratch_format(local->is_argument ? "%s(%s=%s)" : "%s[%s=%s]", text, local->name, local->value);
        local_list_deinit(&locals);
        cr_assert_str_eq(text, row->fields[1], "%s, not %s", text, row->fields[1]);
    }
}

TestEachPython(objects, threads_have_their_names_however_their_attributes_are_stored)
{
    struct oracle oracle = oracle_start(python, "threads");
    runtime_thread_name_list names = {0};
    python_read_thread_names(&oracle.interpreter, oracle.pid, oracle.runtime_address, &names);
    cr_assert_gt(oracle.rows.count, 1);
    cr_assert_eq(names.count, oracle.rows.count, "%zu of %zu", names.count, oracle.rows.count);
    for (size_t i = 0; i < names.count; i++) {
        const struct row *row = &oracle.rows.items[i];
        cr_assert_eq(names.items[i].thread_id, row_number(row, 0));
        cr_assert_eq((uint64_t)names.items[i].inner_tid, row_number(row, 1));
        cr_assert_str_eq(names.items[i].name, row->fields[2]);
    }
    runtime_thread_name_list_deinit(&names);
}

/* Gives objects real types, so that the readers get as far as their garbage sizes and pointers. */
Test(objects, garbage_objects_give_bounded_text)
{
    enum {
        WORDS = 4096,
        TYPE_WORDS = 128
    };
    const char *const type_names[] = {"int", "bool", "float", "str", "bytes", "tuple", "list", "dict", "set", "code"};
    AUTO_FREE uint64_t *heap = must_alloc(WORDS * sizeof *heap);
    unsigned seed = 1;
    for (size_t build = 0; build < python_build_count; build++) {
        const struct python_build *tables = &python_builds[build];
        struct python_interpreter interpreter = {.layout = tables->layout, .objects = &tables->objects};
        uint64_t types[COUNT_OF(type_names)][TYPE_WORDS] = {0};
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            types[i][tables->layout.type_name / sizeof *heap] = (uintptr_t)type_names[i];
            types[i][tables->objects.type_flags / sizeof *heap] = 3 << 28; /* Subclasses of str and dict. */
        }
        for (size_t i = 0; i < WORDS; i++) {
            uint64_t any = (uint64_t)rand_r(&seed);
            uint64_t choices[] = {(uintptr_t)types[any % COUNT_OF(types)], (uintptr_t)&heap[any % WORDS], any % 300,
                                  -any};
            heap[i] = choices[(size_t)rand_r(&seed) % COUNT_OF(choices)];
        }

        size_t understood = 0;
        for (size_t i = 0; i < WORDS / 8; i++) {
            struct python_reader reader = python_reader_for(&interpreter, getpid());
            AUTO_FREE char *text = python_repr(&reader, (uintptr_t)&heap[i]);
            if (strlen(text) > PYTHON_REPR_MAX_SIZE + strlen("..."))
                cr_assert_fail("%s", text);
            understood += *text != '<';

            local_list locals = {0};
            python_read_locals(&interpreter, getpid(), (uintptr_t)&heap[i], &locals);
            local_list_deinit(&locals);
            runtime_thread_name_list names = {0};
            python_read_thread_names(&interpreter, getpid(), (uintptr_t)&heap[i], &names);
            if (names.count)
                cr_assert_fail("garbage gave the thread name %s", names.items[0].name);
        }
        cr_assert_gt(understood, 0);
    }
}
