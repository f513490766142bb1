#include <stdlib.h>

#include "base/map.h"
#include "served.h"

TestSuite(clients, .init = enter_scratch, .timeout = 90);

Test(clients, chromium_shows_the_page_and_works_its_buttons)
{
    require_program("chromium");
    struct served served = serve("localhost:0", true, ARGV("--track-lock", "g_cache", "--rate", "500"));
    scratch_write("perfspy.pid", scratch_format("%d", served.watch.pid));
    served_run_script(&served, "remote_page.js");
    served_finish(&served);
}

static uint64_t number_in(const char *packet, const char *key)
{
    const char *found = strstr(packet, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

/* On each track of stacks time never goes back, as it would with a message doubled or two that overlap, and every slice
 * is closed. Spans and holds are left out: one that began in an earlier segment comes with the one in which it ends. */
static void check_stacks(const char *decoded)
{
    struct map latest_ns = {0};
    long depth = 0, count = 0;
    for (const char *rest = decoded, *end; (end = strstr(rest, "\n}\n")); rest = end + 1) {
        const char *packet = scratch_format("%.*s", (int)(end - rest), rest);
        if (strstr(packet, " [stacks]\"") && !map_get(&latest_ns, number_in(packet, " uuid: ")))
            map_put(&latest_ns, number_in(packet, " uuid: "), 1);
        uint64_t track = number_in(packet, " track_uuid: "), at_ns = number_in(packet, " timestamp: ");
        if (!track || !map_get(&latest_ns, track))
            continue;
        cr_assert_geq(at_ns, map_get(&latest_ns, track), "%s", packet);
        map_put(&latest_ns, track, at_ns);
        depth += strstr(packet, "BEGIN") ? 1 : -1;
        count++;
    }
    map_deinit(&latest_ns);
    cr_assert(count > 0 && depth == 0);
}

static const char *decode(const char *path)
{
    const char *command = "protoc -I \"$0/render/proto\" --decode perfetto.Trace perfetto.proto <\"$1\"";
    const char *decoded = command_run(ARGV("sh", "-c", command, SOURCE_DIR, path));
    check_stacks(decoded);
    return decoded;
}

Test(clients, a_websocket_client_carries_on_after_a_drop_and_is_told_what_it_lost)
{
    require_program("protoc");
    struct served served = serve("0", true, ARGV("--window", "400ms", "--idle", "--rate", "500"));
    const char *lost = served_run_script(&served, "remote_trace.js");
    served_finish(&served);

    const char *unbroken = decode("unbroken.pftrace");
    assert_contains(unbroken, "\"flush\"");
    assert_lacks(unbroken, "segments lost");
    assert_contains(decode("whole.pftrace"), scratch_format("[%ld segments lost]", strtol(lost, NULL, 10)));
}
