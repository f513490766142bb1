/* Asks each real shell what it would offer. */
#include "support/cli.h"

TestSuite(completions, .init = enter_scratch);

/* Each prints the offers for the line $1, with white space before each. */
static const char bash_script[] =
    "source \"$0\"; read -ra COMP_WORDS <<<\"$1.\"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
    "COMP_WORDS[-1]=${COMP_WORDS[-1]%.}; _perfspy 2>/dev/null; echo '' ${COMPREPLY[@]}";
static const char fish_script[] = "source $argv[1]; echo '' (complete -C $argv[2] | cut -f 1)";
static const char zsh_script[] =
    "cp $0 _perfspy; zmodload zsh/zpty; zpty shell zsh -fi;"
    "zpty -w shell 'fpath=($PWD $fpath); autoload compinit;"
    "compinit -D -u; LISTMAX=0; show() { zle list-choices; zle -R; echo ${:-fini}shed }; zle -N show;"
    "bindkey \"^I\" show; PS1=${:-rea}dy'; zpty -r shell text '*ready*';"
    "zpty -wn shell \"$1\"$'\\t'; zpty -r shell text '*finished*'; zpty -d; print -r -- ${text//[^-a-z]/ }";

static void assert_completes(const char *shell, const char *script)
{
    require_program(shell);
    const char *path = scratch_write("script", command_run(ARGV(perfspy_path(), "completions", shell)));
    static const struct {
        const char *line, *offered, *withheld;
    } cases[] = {
        {"perfspy re", " render", " dump"},
        {"perfspy record --lock-", " --lock-waiting", " --duration"},
        {"perfspy check --b", " --budget", " --lock-held"},
        {"perfspy record --mode ", " off-cpu", " --rate"},
        {"perfspy render --format p", " pprof", " folded"},
        {"perfspy help d", " doctor", " record"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *offers = command_run(ARGV(shell, "-c", script, path, cases[i].line));
        assert_contains(offers, cases[i].offered);
        assert_lacks(offers, cases[i].withheld);
    }
}

Test(completions, work_in_bash)
{
    assert_completes("bash", bash_script);
}

Test(completions, work_in_zsh, .timeout = 60)
{
    assert_completes("zsh", zsh_script);
}

Test(completions, work_in_fish)
{
    assert_completes("fish", fish_script);
}

Test(completions, of_another_shell_are_refused)
{
    assert_outcome(run(perfspy_path(), "completions", "tcsh"), 2, "bash, zsh or fish");
}
