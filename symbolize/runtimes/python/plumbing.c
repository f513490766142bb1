/* The names of the interpreter's functions that do none of a program's own work, in all supported versions. */
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "symbolize/runtimes/python/native_names.h"

/* A program that embeds the interpreter shares its names, so a pattern without "Py" in it is kept narrow. */
/* clang-format off */
static const char *const patterns[] = {
    /* Starting the interpreter, and running a file or a module. */
    "Py_BytesMain", "Py_Main", "Py_RunMain", "pymain_*", "PyRun_*", "_PyRun_*", "pyrun_*", "run_mod",
    "run_eval_code_obj", "run_pyc_file", "builtin_exec", "builtin_exec_impl", "builtin_eval", "builtin_eval_impl",

    /* Starting a thread. */
    "pythread_wrapper", "t_bootstrap", "thread_run", "context_run",

    /* Evaluating bytecode. */
    "PyEval_Eval*", "_PyEval_Eval*", "_PyEval_Vector", "_TAIL_CALL_*", "_PyEvalFramePushAndInit*",
    "_PyEval_MakeFrameVector", "_PyEval_FrameClearAndPop", "_PyEvalFrameClearAndPop", "_PyFrame_Push*",
    "py_trampoline_evaluator", "_PyJIT_Entry",

    /* Calling an object. */
    "PyObject_Call", "PyObject_Call[FMNO]*", "_PyObject_Call", "_PyObject_Call[FMNO_]*", "PyEval_Call*",
    "PyObject_Vectorcall*", "_PyObject_Vectorcall*", "_PyObject_FastCall*", "_PyObject_MakeTpCall", "PyVectorcall_*",
    "_PyVectorcall_*", "_PyFunction_Vectorcall", "_PyFunction_FastCall*", "PyCFunction_Call", "_PyCFunction_*Call*",
    "_PyMethodDef_RawFastCall*", "_Py_VectorCall*", "_Py_BuiltinCall*", "_PyCall*_StackRef*", "_Py_Call*_StackRef*",
    "_PyStack_UnpackDict*", "_Py_CheckFunctionResult", "call_function", "do_call_core", "trace_call_function",
    "function_code_fastcall", "object_vacall", "callmethod", "cfunction_call", "cfunction_call_varargs",
    "cfunction_vectorcall_*", "cfunction_enter_call", "method_vectorcall", "method_vectorcall_*", "method_call",
    "method_enter_call", "_PyMethod_Vectorcall", "partial_call", "partial_fastcall", "partial_vectorcall", "type_call",
    "type_vectorcall",

    /* From a type's slot to a special method, and back. */
    "slot_tp_*", "slot_nb_*", "slot_sq_*", "slot_mp_*", "slot_am_*", "slot_bf_*", "_Py_slot_tp_*", "call_method",
    "call_maybe", "call_unbound", "call_unbound_noarg", "call_attribute", "vectorcall_method", "vectorcall_maybe",
    "wrapperdescr_call", "wrapperdescr_raw_call", "wrapper_call", "methoddescr_call", "classmethoddescr_call",
    "wrap_call", "wrap_init", "wrap_next", "wrap_*aryfunc*", "wrap_objobj*proc", "wrap_descr_[gs]et", "tp_new_wrapper",
    "wrap_setattr", "vectorcall_unbound", "property_descr_[gs]et",

    /* Resuming a generator or a coroutine. */
    "gen_send", "gen_send_ex", "gen_send_ex2", "gen_iternext", "gen_throw", "_gen_throw", "_PyGen_Send",
    "PyGen_am_send", "PyIter_Send", "_PyIter_Send", "coro_wrapper_send", "coro_wrapper_iternext",
    "async_gen_asend_send", "async_gen_asend_iternext",
};
/* clang-format on */

bool python_is_plumbing(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (*patterns[i] == *function && fnmatch(patterns[i], function, 0) == 0)
            return true;
    }
    return false;
}

bool python_is_collector(const char *function)
{
    static const char *const names[] = {"collect", "collect_with_callback", "gc_collect_main",
                                        "gc_collect_with_callback", "_PyGC_Collect"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], function) == 0)
            return true;
    return false;
}
