#include <arpa/inet.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "served.h"
#include "support/folded.h"

#define NEXT "/debug/pprof/profile"
#define AS_WEBSOCKET \
    "-H", "Connection: Upgrade", "-H", "Upgrade: websocket", "-H", "Sec-WebSocket-Version: 13", "-H", \
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="

TestSuite(http, .init = enter_scratch, .timeout = 90);

static void check_formats(const struct served *served)
{
    const char *formats[][3] = {
        {"/profile", "image/svg+xml", "a.svg"},
        {"/profile?format=folded", "text/plain", "a.folded"},
        {"/profile?format=speedscope&seconds=5", "application/json", "a.json"},
        {"/profile?format=chrometrace", "application/json", "a.trace.json"},
        {"/profile?format=perfetto", "application/octet-stream", "a.pftrace"},
        {"/profile?format=pprof", "application/octet-stream", "a.pb.gz"},
        {"/profile?format=perfspy", "application/octet-stream", "a.perfspy"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        assert_contains(ask(served, formats[i][0]).head, formats[i][1]);
        cr_assert_eq(rename("body", formats[i][2]), 0);
        if (strstr(formats[i][2], ".svg") || strstr(formats[i][2], ".pftrace"))
            command_run(ARGV("grep", "-q", "flush", formats[i][2]));
        else
            assert_contains(command_run(ARGV(perfspy_path(), "render", formats[i][2], "-o", "-")), "main;flush;burn");
    }
}

static void check_refusals(const struct served *served)
{
    assert_answer(ask(served, "/stop"), 405, "takes POST");
    assert_answer(ask(served, "/status", "-X", "DELETE"), 405, "takes GET");
    assert_answer(ask(served, "/../../etc/passwd", "--path-as-is"), 404, "no such path");
    assert_answer(ask(served, "/profile?pid=1"), 400, "unknown parameter 'pid'");
    assert_answer(ask(served, "/profile?seconds=1&seconds=2"), 400, "twice");
    assert_answer(ask(served, "/profile?format=png"), 400, "flamegraph, html, speedscope");
    assert_answer(ask(served, "/profile?seconds=-1"), 400, "above 0");
    assert_answer(ask(served, NEXT "?seconds=601"), 400, "at most 600");
    assert_answer(ask(served, "/trace"), 426, "WebSocket");
    assert_answer(ask(served, "/status", AS_WEBSOCKET), 400, "cannot be upgraded");
    assert_answer(ask(served, "/stop", "-d", scratch_format("%2000d", 0)), 413, "no body");
    const char *const *huge = ARGV("-f", "-H", scratch_format("X-Filler: %09000d", 0), served->url);
    cr_assert_neq(process_run(command_join(served->curl_words, huge)).status, 0);

    assert_answer(ask(served, "/status", "-H", "Host: localhost.example.com"), 403, "foreign Host");
    assert_answer(ask(served, "/trace", "-H", "Host: example.com", AS_WEBSOCKET), 403, "foreign Host");
    assert_answer(ask(served, "/stop", "-X", "POST", "-H", "Origin: http://localhost:1"), 403, "foreign Origin");
    assert_answer(ask(served, "/trace", "-H", "Origin: null", AS_WEBSOCKET), 403, "foreign Origin");
    assert_answer(ask(served, "/status", "-H", "Host: Allowed.test:1", "-H", "Origin: https://allowed.test"), 200,
                  "\"sampling\": true");
}

static void leave_stale_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
}

Test(http, serves_and_refuses_curl_on_a_private_unix_socket)
{
    leave_stale_socket("socket");
    struct served served = serve("./socket", false, ARGV("--allow-host", "allowed.test", "--rate", "500"));
    struct stat file;
    cr_assert(stat("socket", &file) == 0 && file.st_mode == (S_IFSOCK | 0600));
    assert_outcome(run(perfspy_path(), "watch", "--listen", "unix:socket", "--", "true"), 1, "already in use");
    cr_assert_eq(served_figure(&served, "pid"), served.target.pid);
    check_refusals(&served);

    assert_answer(ask(&served, "/stop", "-X", "POST"), 200, "\"state\": \"stopped\"");
    long long samples = served_figure(&served, "samples");
    check_formats(&served);
    struct folded all = folded_parse(ask(&served, "/profile?format=folded").body);
    cr_assert_eq((long long)all.total, samples);
    cr_assert_lt(folded_parse(ask(&served, "/profile?format=folded&seconds=0.05").body).total, all.total);
    struct answer refusal = ask(&served, NEXT);
    assert_answer(refusal, 409, "POST /start");
    assert_contains(refusal.head, "X-Go-Pprof: 1");

    assert_answer(ask(&served, "/start", "-d", "{}"), 200, "\"sampling\": true");
    assert_answer(ask(&served, NEXT "?seconds=0.1"), 200, "\x1f\x8b");
    served_finish(&served);
    cr_assert_neq(access("socket", F_OK), 0);
}

static int connect_to(const struct served *served, const char *request)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(strrchr(served->url, ':') + 1, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert_eq(write(fd, request, strlen(request)), (ssize_t)strlen(request));
    return fd;
}

static void await_status(const struct served *served, const char *path, int status)
{
    for (int tries = 0; ask(served, path).status != status; tries++) {
        cr_assert_lt(tries, 500, "%s never gave %d", path, status);
        usleep(10000);
    }
}

static void check_crowding(struct served *served)
{
    const char *slow =
        "GET " NEXT "?seconds=600 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " TOKEN "\r\n\r\n";
    int waiting[8];
    for (size_t i = 0; i < COUNT_OF(waiting); i++)
        waiting[i] = connect_to(served, slow);
    await_status(served, NEXT "?seconds=0.01", 429);
    /* One that hangs up gives up its place. */
    close(waiting[0]);
    await_status(served, NEXT "?seconds=0.01", 200);

    for (int i = 0; i < 200; i++)
        connect_to(served, "GET /sta");
    assert_answer(ask(served, "/stop", "-X", "POST"), 200, "\"sampling\": false");

    /* They do not hold up the end, and those that were waiting get what there is. */
    const char *messages = served_finish(served);
    assert_contains(messages, "other users can read the token");
    assert_lacks(messages, TOKEN);
    char line[sizeof "HTTP/1.1 200"] = "";
    cr_assert_gt(read(waiting[1], line, sizeof line - 1), 0);
    cr_assert_str_eq(line, "HTTP/1.1 200");
}

Test(http, demands_the_token_feeds_go_and_outlasts_a_crowd)
{
    require_program("go");
    umask(022);
    struct served served = serve(":0", true, ARGV("--window", "400ms", "--idle", "--rate", "200"));
    struct served stranger = served;
    stranger.curl_words = ARGV("curl", "-sS", "--noproxy", "*");
    assert_contains(ask(&stranger, "/").head, "WWW-Authenticate: Basic");
    assert_answer(ask(&stranger, "/status", "--oauth2-bearer", TOKEN "x"), 401, "token");
    assert_answer(ask(&stranger, "/stop", "-X", "POST", "-u", ":s3cret+of"), 401, "token");
    assert_answer(ask(&stranger, "/trace?token=", AS_WEBSOCKET), 401, "token");
    assert_answer(ask(&stranger, "/status?token=" TOKEN), 200, "\"sampling\": true");

    /* It is longer than the window. */
    const char *url = scratch_format("http://:s3cret+of%%2Fthe=test@%s" NEXT, served.url + strlen("http://"));
    const char *top =
        command_run(ARGV("env", "PPROF_TMPDIR=.", "go", "tool", "pprof", "-top", "-unit=ms", "-seconds=1", url));
    assert_contains(top, " flush\n");
    assert_contains(top, "Type: cpu\n");
    assert_contains(top, "Duration: 1s, Total samples = ");
    check_crowding(&served);
}

static struct outcome try_to_listen(const char *address, const char *token)
{
    const char *const *argv = ARGV(perfspy_path(), "watch", "--listen", address);
    if (token)
        argv = command_join(argv, ARGV("--token-file", scratch_write("token", token)));
    return process_run(command_join(argv, ARGV("--", "touch", "ran")));
}

Test(http, refuses_an_unsafe_address_before_anything_runs)
{
    assert_outcome(try_to_listen("0.0.0.0:0", NULL), 2, "needs a token");
    assert_outcome(try_to_listen("[::]:0", NULL), 2, "needs a token");
    assert_outcome(try_to_listen("0", "\n"), 2, "is empty");
    assert_outcome(try_to_listen("0", "short\n"), 2, "too short");
    assert_outcome(try_to_listen("65536", NULL), 2, "not an address");
    assert_outcome(try_to_listen(scratch_write("notes", "mine"), NULL), 1, "not a socket");
    cr_assert_str_eq(scratch_read("notes"), "mine");
    cr_assert_neq(access("ran", F_OK), 0);
}
