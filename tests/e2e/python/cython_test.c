/* Functions that Cython compiled have the names of their source. */
#include "support/cli.h"
#include "support/python.h"

#define PROGRAM "import shop; print('ready', flush=True); shop.loaded_user()"

Test(cython, functions_have_their_source_names_once_each_and_some_even_when_stripped, .init = enter_scratch)
{
    require_program("cython3");
    const char *script = "cython3 -3 -o shop.c \"$0\" && cc -g -shared -fPIC -w $(pkg-config --cflags python3) "
                         "-o shop.abi3.so shop.c && mkdir stripped && strip -o stripped/shop.abi3.so shop.abi3.so";
    command_run(ARGV("sh", "-c", script, workload_source("shop.pyx")));
    struct workload shop = workload_start_command(ARGV(SYSTEM_PYTHON, "-c", PROGRAM));
    struct folded profile = record(&shop, "--native", "--duration", "100ms", "--rate", "10000");
    assert_nearly_all(&profile, "<module> (*);...;shop.loaded_user;shop.take_one;__Pyx_PyIter_Next2;shop.price_list;"
                                "shop.price_list.first;shop.Cart.total;shop.add_up;$");

    struct workload stripped = workload_start_command(ARGV("env", "-C", "stripped", SYSTEM_PYTHON, "-c", PROGRAM));
    profile = record(&stripped, "--native", "--duration", "100ms", "--rate", "10000");
    assert_nearly_all(&profile, "loaded_user;...;take_one;...;total");
}
