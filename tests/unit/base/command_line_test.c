#include <criterion/criterion.h>

#include "base/command_line.h"
#include "base/memory.h"

Test(command_line, only_the_program_and_its_script_are_kept)
{
    static const struct {
        const char *kept;
        char *words[8];
    } lines[] = {
        {"", {NULL}},
        {"./my app", {"./my app", "secret", "--key=secret"}},
        {"python3 app.py", {"python3", "-u", "-X", "secret", "-Wsecret", "app.py", "secret"}},
        {"/opt/python3.13t my app.py", {"/opt/python3.13t", "--", "my app.py", "-m", "secret"}},
        {"python -m http.server", {"python", "-Bum", "http.server", "secret"}},
        {"python -m pip", {"python", "-Ximporttime", "-mpip", "secret"}},
        {"python -m", {"python", "-m"}},
        {"python -c", {"python", "-c", "login('secret')", "secret"}},
        {"python -c", {"python", "-Bcmain('secret')"}},
        {"python", {"python", "-", "secret"}},
        {"python3-config", {"python3-config", "secret"}},
        {"env python app.py", {"env", "KEY=secret", "python", "app.py", "secret"}},
        {"env", {"env", "-S", "app secret"}},
        {"sudo", {"sudo", "app", "secret"}},
        {"bash run.sh", {"bash", "-eo", "pipefail", "+x", "run.sh", "secret"}},
        {"bash", {"bash", "-s", "secret"}},
        {"sh -c python app.py", {"sh", "-c", "KEY=secret exec python app.py secret > log", "secret"}},
        {"bash -c ./app", {"bash", "-lc", "./app 'a secret'"}},
        {"sh -c", {"sh", "-c", "KEY='a secret' ./app"}},
        {"sh -c", {"sh", "-c", "KEY=a\\ secret ./app"}},
        {"sh -c", {"sh", "-c", "echo secret | ./app"}},
        {"sh -c sh -c", {"sh", "-c", "sh -c secret"}},
        {"node app.js", {"node", "--title", "secret", "-r", "secret", "app.js", "secret"}},
        {"node", {"node", "--some-flag", "server", "secret"}},
        {"node", {"node", "--some-flag", "dist/main", "--db", "pg://u:secret@db.example/accounts"}},
        {"node", {"node", "--some-flag", "dist/main", "https://u:secret@db.example/a.js"}},
        {"node app.mjs", {"node", "--some-flag", "secret", "app.mjs", "secret.js"}},
        {"node", {"node", "--eval=secret", "secret"}},
        {"perl", {"perl", "-ne", "secret"}},
        {"perl a.pl", {"perl", "-Mstrict", "a.pl", "secret"}},
        {"java -jar a.jar", {"java", "-Dkey=secret", "-jar", "a.jar", "secret"}},
        {"java org.Main", {"java", "-ea", "-cp", "secret", "org.Main", "secret"}},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        AUTO_FREE char *text = command_line_text(lines[i].words, false);
        cr_expect_str_eq(text, lines[i].kept, "\"%s\" is not \"%s\"", text, lines[i].kept);
    }
}

Test(command_line, words_stay_apart_and_a_whole_line_stays_whole)
{
    char *line[] = {"python", "my app.py", "", "secret", NULL};
    AUTO_FREE char **kept = command_line_words(line, false);
    cr_assert(strcmp(kept[1], "my app.py") == 0 && !kept[2]);
    AUTO_FREE char *whole = command_line_text(line, true);
    cr_assert_str_eq(whole, "python my app.py  secret");
}

Test(command_line, a_title_loses_its_arguments_too)
{
    static const char *const titles[][2] = {{"postgres: shop secret [local] idle", "postgres"},
                                            {"redis-server *:6379", "redis-server"},
                                            {"python3 app.py --key secret", "python3 app.py"},
                                            {"worker=redis://:secret@db", "worker"},
                                            {"", ""}};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        AUTO_FREE char *text = command_line_of_title(titles[i][0]);
        cr_expect_str_eq(text, titles[i][1]);
    }
}
