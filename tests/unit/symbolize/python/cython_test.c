#include <criterion/criterion.h>

#include "base/memory.h"
#include "support/scratch.h"
#include "symbolize/runtimes/python/cython.h"

Test(cython, symbols_become_source_names)
{
    static const char *const wrappers[] = {"__pyx_pw_4shop_5load_user", "__pyx_pw_4shop_4Cart_1add",
                                           "_ZL28__pyx_pw_4shop_4Cart_7pricesP7_objectS0_",
                                           "__pyx_pw_4shop_4scan_1inner"};
    static const char *const cases[][2] = {
        {"__pyx_f_6uvloop_4loop_4Loop__run", "uvloop.loop.Loop._run"},
        {"__pyx_pw_4shop_4Cart_1add", "shop.Cart.add"},
        {"__pyx_pf_4shop_4Cart_add", "shop.Cart.add"},
        {"__pyx_pf_4shop_4Cart_12__len__", "shop.Cart.__len__"},
        {"__pyx_pw_4shop_3get_price", "shop.get_price"},
        {"__pyx_pf_4shop_4load_user", "shop.load_user"},
        {"__pyx_pf_4shop_4scan_inner", "shop.scan.inner"},
        {"__pyx_gb_4shop_4Cart_8generator3", "shop.Cart.prices"},
        {"__pyx_gb_4shop_4scan_5generator1", "shop.scan.<genexpr>"},
        {"__pyx_pw_4shop_4scan_lambda2", "shop.scan.<lambda>"},
        {"__pyx_lambda_funcdef_lambda2", "<lambda>"},
        {"__pyx_fuse_0_1__pyx_f_4shop_sum", "shop.sum"},
        {"__pyx_getprop_4shop_4Cart_size", "shop.Cart.size.__get__"},
        {"__pyx_pf_4shop_4Cart_4size___get__", "shop.Cart.size.__get__"},
        {"__pyx_tp_dealloc_4shop_Cart", "shop.Cart.__dealloc__"},
        {"__pyx_tp_new_vectorcall_4shop_Cart", "shop.Cart.__new__"},
        {"__pyx_tp_traverse_4shop_Cart", "shop.Cart.tp_traverse"},
        {"__pyx_f_4shop_4Cart__Cart__fill", "shop.Cart.__fill"},
        {"__pyx_pw_4shop_5_Cart_5_Cart__fill", "shop._Cart.__fill"},
        {"__pyx_f_4shop_4Cart__Carton", "shop.Cart._Carton"},
        {"__pyx_pymod_exec_shop", "shop.<module>"},
        {"__pyx_pf_15View_dot_MemoryView_5array_2__len__", "View.MemoryView.array.__len__"},
        {"__pyx_f_4shop_10my_dot_map_get", "shop.my_dot_map.get"},
        {"__pyx_f_99shop_total", NULL},
        {"__pyx_f_4shop_", NULL},
        {"__pyx_pw_99999999999999999999999x_y", NULL},
        {"__pyx_memoryview_new", NULL},
        {"__Pyx_GetItemInt", NULL},
    };
    CLEANUP(cython_index_deinit) struct cython_index index = {0};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        cython_index_add(&index, wrappers[i]);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum code_layer layer;
        AUTO_FREE char *name = cython_demangle(&index, cases[i][0], &layer);
        cr_expect_str_eq(name ?: "none", cases[i][1] ?: "none", "%s is %s", cases[i][0], name ?: "none");
    }
}
