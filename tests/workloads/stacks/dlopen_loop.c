/* Loads plugin_a.so and plugin_b.so in turn, usually at one address, and burns 50 ms in each.
 * Truth: via_a_pct is in via_a > plugin_a_burn, the rest in via_b > plugin_b_burn. A crossed pair is a wrong name.
 * Harm: a plugin returns the wrong letter. */
#include "../workload.h"

#include <dlfcn.h>

#define TURN_S 0.05

typedef int burn_function(double end_s);

FRAME static bool via_a(burn_function *burn)
{
    return burn(now_s() + TURN_S) == 'a';
}

FRAME static bool via_b(burn_function *burn)
{
    return burn(now_s() + TURN_S) == 'b';
}

int main(int argc, char **argv)
{
    long loads = 0, same_address = 0, wrong = 0;
    double via_a_s = 0;
    burn_function *previous = NULL;
    for (double end_s = ready(argc, argv); is_before(end_s); loads++) {
        bool is_a = loads % 2 == 0;
        void *plugin = dlopen(is_a ? "$ORIGIN/plugin_a.so" : "$ORIGIN/plugin_b.so", RTLD_NOW);
        MUST(plugin);
        burn_function *burn = (burn_function *)dlsym(plugin, is_a ? "plugin_a_burn" : "plugin_b_burn");
        MUST(burn);
        same_address += burn == previous;
        previous = burn;

        double start_s = thread_cpu_s();
        wrong += !(is_a ? via_a(burn) : via_b(burn));
        if (is_a)
            via_a_s += thread_cpu_s() - start_s;
        dlclose(plugin);
    }
    printf("loads=%ld same_address=%ld via_a_pct=%.1f wrong=%ld\n", loads, same_address, 100 * via_a_s / thread_cpu_s(),
           wrong);
    return wrong != 0;
}
