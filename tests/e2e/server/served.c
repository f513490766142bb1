#include "served.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LISTENING "listening on "

struct served serve(const char *address, bool has_token, const char *const *options)
{
    return serve_target(workload_start("marked_up"), address, has_token, options);
}

struct served serve_target(struct workload target, const char *address, bool has_token, const char *const *options)
{
    require_program("curl");
    struct served served = {.target = target};
    const char *const *argv = ARGV(perfspy_path(), "watch", "--pid", scratch_format("%d", served.target.pid), "--dir",
                                   "saves", "--listen", address);
    if (has_token)
        argv = command_join(argv, ARGV("--token-file", scratch_write("token", TOKEN "\r\n")));
    served.watch = process_start(command_join(argv, options));
    process_await_output(&served.watch, LISTENING);

    const char *messages = scratch_read(scratch_format("/proc/self/fd/%d", served.watch.err_fd));
    const char *place = strstr(messages, LISTENING) + strlen(LISTENING);
    served.url = scratch_format("%.*s", (int)strcspn(place, "\n") - 1, place);
    served.curl_words = command_join(ARGV("curl", "-sSg", "--noproxy", "*"), ARGV("--max-time", "30"));
    if (strncmp(place, "unix:", strlen("unix:")) == 0) {
        served.url = "http://localhost";
        served.curl_words = command_join(served.curl_words, ARGV("--unix-socket", address));
    }
    if (has_token)
        served.curl_words = command_join(served.curl_words, ARGV("--oauth2-bearer", TOKEN));
    while (served_figure(&served, "samples") == 0)
        usleep(50000);
    return served;
}

const char *served_finish(struct served *served)
{
    kill(served->watch.pid, SIGINT);
    struct outcome outcome = process_finish(&served->watch);
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    return outcome.err;
}

struct answer ask_with(const struct served *served, const char *const *path_and_options)
{
    const char *body = scratch_write("body", "");
    const char *url = scratch_format("%s%s", served->url, path_and_options[0]);
    const char *head = command_run(
        command_join(command_join(served->curl_words, ARGV("-D", "-", "-o", body, url)), path_and_options + 1));
    return (struct answer){(int)strtol(head + strlen("HTTP/1.1"), NULL, 10), head, scratch_read(body)};
}

void assert_answer(struct answer answer, int status, const char *part_of_body)
{
    cr_assert(answer.status == status && strstr(answer.body, part_of_body), "not %d with \"%s\":\n%s%.500s", status,
              part_of_body, answer.head, answer.body);
}

long long served_figure(const struct served *served, const char *key)
{
    json_t *status = parse_json(ask(served, "/status").body);
    json_t *value = json_object_get(status, key) ?: json_object_get(json_object_get(status, "trace"), key);
    cr_assert(json_is_integer(value) || json_is_null(value), "no %s", key);
    long long figure = json_integer_value(value);
    json_decref(status);
    return figure;
}

const char *served_run_script(const struct served *served, const char *script)
{
    require_program("node");
    if (access(SOURCE_DIR "/node_modules/ws", F_OK) != 0)
        cr_skip_test("needs the packages of `npm ci`");
    struct outcome outcome =
        run("node", scratch_format(SOURCE_DIR "/tests/e2e/browser/%s", script), scratch_path("."), served->url, TOKEN);
    cr_assert_eq(outcome.status, 0, "%s%s", outcome.out, outcome.err);
    return outcome.out;
}
