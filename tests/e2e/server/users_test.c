/* Who is answered when there is no token. */
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cmd/watch/server/peer.h"
#include "served.h"

TestSuite(users, .init = enter_scratch, .timeout = 90);

static const char *stop_as(const struct served *served, const char *user)
{
    const char *const *start = ARGV("setpriv", "--reuid", user, "--regid", user, "--clear-groups");
    const char *const *request = ARGV("-i", "-X", "POST", scratch_format("%s/stop", served->url));
    return command_run(command_join(command_join(start, served->curl_words), request));
}

static void check_address(const char *address)
{
    struct served served = serve(address, false, ARGV("--rate", "500"));
    chmod("socket", 0666);
    assert_contains(stop_as(&served, "54322"), "403 Forbidden");
    assert_answer(ask(&served, "/status"), 200, "\"sampling\": true");
    assert_contains(stop_as(&served, STRANGER), "\"sampling\": false");
    served_finish(&served);
    workload_finish(&served.target);
}

Test(users, only_root_and_the_caller_of_sudo_are_answered)
{
    require_root("asking as other users");
    cr_assert(setenv("SUDO_UID", STRANGER, true) == 0 && setenv("SUDO_GID", STRANGER, true) == 0);
    check_address("0");
    check_address("[::1]:0");
    check_address("./socket");
}

Test(users, a_user_without_sudo_is_answered_by_their_own_watch)
{
    require_program("curl");
    const char *script =
        "until url=$(grep -o 'http://.*' said); do sleep 0.05; done; curl -sS --noproxy '*' ${url}status";
    struct outcome outcome =
        run(AS_STRANGER, "sh", "-c", "\"$0\" watch --listen 0 -- sh -c \"$1\" 2> said", perfspy_for_stranger(), script);
    assert_contains(outcome.out, "\"state\"");
}

Test(users, a_client_that_has_hung_up_is_not_taken_for_root)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    cr_assert_eq(connect(client, (struct sockaddr *)&address, sizeof address), 0);
    AUTO_CLOSE int server = accept(listener, NULL, NULL);
    shutdown(client, SHUT_WR);
    cr_assert_eq(peer_find_user(server), geteuid());
    close(client);
    cr_assert_eq(peer_find_user(server), PEER_UNKNOWN);
}
