/* Which thread, or what else, each wait is put down to. */
#include <string.h>

#include "told.h"

static uint32_t add_thread(struct profile *profile, const char *name)
{
    return sketch_thread(profile, 7, 7 + (int)profile->threads.count, name);
}

static struct sample holding(struct profile *profile, uint32_t lock)
{
    return (struct sample){.held = profile_add_lock_set(profile, LOCK_SET_EMPTY, lock)};
}

Test(links, a_wait_is_put_down_to_what_its_releaser_did_at_each_tick_and_not_at_the_wake)
{
    WALL_PROFILE(profile);
    uint32_t slow = add_thread(&profile, "slow");
    sketch_wait(&profile, MAIN, 1, 10, "get|lib:futex_wait", WAIT_LOCK, sketch_lock(&profile, "m"));
    sketch_run(&profile, slow, 1, 6, "flush");
    sketch_run(&profile, slow, 7, 10, "compact");
    sketch_run(&profile, slow, 11, 12, "unlock");
    sketch_wake(&profile, MAIN, 10.9, slow);
    assert_told(tell_locks(&profile), "\n60 main:get -lock-> slow:flush\n40 main:get -lock-> slow:compact");
}

Test(links, all_of_a_locks_waiters_wait_for_its_next_releaser_and_for_no_other_locks)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), slow = add_thread(&profile, "slow");
    uint32_t second = add_thread(&profile, "second"), apart = add_thread(&profile, "apart");
    uint32_t other = add_thread(&profile, "other");
    sketch_run(&profile, slow, 1, 9, "flush");
    sketch_run(&profile, other, 1, 9, "log");
    sketch_wait(&profile, MAIN, 1, 5, "get", WAIT_LOCK, lock);
    sketch_run(&profile, MAIN, 6, 9, "use");
    sketch_wait(&profile, second, 2, 8, "put", WAIT_LOCK, lock);
    sketch_wait(&profile, apart, 1, 2, "print", WAIT_LOCK, sketch_lock(&profile, "n"));
    sketch_wake(&profile, second, 8.5, MAIN);
    sketch_wake(&profile, apart, 2.5, other);
    sketch_wake(&profile, MAIN, 5.5, slow);
    assert_told(tell_locks(&profile), "\n50 main:get -lock-> slow:flush\n40 second:put -lock-> slow:flush"
                                      "\n30 second:put -lock-> main:use\n20 apart:print -lock-> other:log");
}

Test(links, a_conditions_waiters_each_wait_for_their_own_waker)
{
    WALL_PROFILE(profile);
    uint32_t second = add_thread(&profile, "second"), a = add_thread(&profile, "a"), b = add_thread(&profile, "b");
    sketch_run(&profile, a, 1, 9, "early");
    sketch_run(&profile, b, 1, 9, "late");
    sketch_wait(&profile, second, 1, 2, "pop", WAIT_CONDITION, LOCK_NONE);
    sketch_wait(&profile, MAIN, 1, 8, "pop", WAIT_CONDITION, LOCK_NONE);
    sketch_wake(&profile, second, 2.5, a);
    sketch_wake(&profile, MAIN, 8.5, b);
    assert_told(tell_thread(&profile, MAIN), "\n80 main:pop -condition-> b:late");
    assert_told(tell_locks(&profile), "");
}

Test(links, an_owner_at_the_tick_comes_before_the_releaser)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m");
    uint32_t owner = add_thread(&profile, "owner"), releaser = add_thread(&profile, "releaser");
    sketch_wait(&profile, MAIN, 1, 5, "get", WAIT_LOCK, lock);
    sketch_ticks(&profile, owner, 1, 3, "flush", holding(&profile, lock));
    sketch_run(&profile, owner, 4, 5, "parse");
    sketch_run(&profile, releaser, 1, 5, "barge");
    sketch_wake(&profile, MAIN, 5.5, releaser);
    assert_told(tell_locks(&profile), "\n30 main:get =lock=> owner:flush\n20 main:get -lock-> releaser:barge");
}

Test(links, an_owner_that_the_kernel_named_explains_its_own_tick_alone)
{
    WALL_PROFILE(profile);
    profile.has_wakes = false;
    uint32_t owner = sketch_thread(&profile, 20, 20, "backup");
    sketch_wait(&profile, MAIN, 1, 3, "save", WAIT_FILE_LOCK, sketch_lock(&profile, "flock /a"));
    sketch_run(&profile, owner, 1, 3, "copy");
    for (int tick = 1; tick <= 2; tick++)
        sketch_wake(&profile, MAIN, tick + 0.1, owner)->source = WAKE_OWNER_SEEN;
    assert_told(tell_locks(&profile), "\n20 main:save =file-lock=> backup:copy\n10 main:save [unknown]");
}

Test(links, a_lock_is_being_handed_over_while_a_woken_waiter_has_no_cpu)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m");
    uint32_t woken = add_thread(&profile, "woken"), bystander = add_thread(&profile, "bystander");
    sketch_wait(&profile, MAIN, 1, 5, "get", WAIT_LOCK, lock);
    sketch_ticks(&profile, woken, 1, 3, "get",
                 (struct sample){.state = THREAD_RUNNABLE, .wait_kind = WAIT_LOCK, .waits_for = lock});
    sketch_run(&profile, bystander, 1, 3, "parse");
    sketch_run(&profile, bystander, 4, 5, "flush");
    sketch_wake(&profile, MAIN, 5.5, bystander);
    assert_told(tell_thread(&profile, MAIN), "\n30 main:get [handing over]\n20 main:get -lock-> bystander:flush");
}

/* MAIN waits for a lock throughout. The other threads have a letter for each tick: R has been woken from that wait, and
 * any other runs a function of that name. The first of them releases the lock in the end. */
static const char *tell_turns(const char *first, const char *second, const char *third)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m");
    const struct sample woken = {.state = THREAD_RUNNABLE, .wait_kind = WAIT_LOCK, .waits_for = lock};
    const char *const turns[] = {first, second, third};
    int count = (int)strlen(first);
    sketch_wait(&profile, MAIN, 1, count, "get", WAIT_LOCK, lock);
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        uint32_t thread = add_thread(&profile, "t");
        for (int tick = 1; tick <= count; tick++) {
            char letter = turns[i][tick - 1];
            sketch_ticks(&profile, thread, tick, tick, (char[]){letter, 0}, letter == 'R' ? woken : (struct sample){0});
        }
    }
    sketch_wake(&profile, MAIN, count + 0.5, MAIN + 1);
    return tell_thread(&profile, MAIN);
}

Test(links, while_a_woken_waiter_has_no_cpu_the_holder_is_whoever_runs_what_only_holders_run)
{
    assert_told(tell_turns("pfffff", "RRRppp", "pppppp"), "\n50 main:get -lock-> t:f\n10 main:get [handing over]");
    assert_told(tell_turns("pppfff", "RRRppp", "pffppp"), "\n50 main:get -lock-> t:f\n10 main:get [handing over]");
}

Test(links, code_that_bystanders_run_too_or_that_was_seldom_a_holders_names_no_holder)
{
    assert_told(tell_turns("fffff", "RRppp", "ppppf"), "\n30 main:get -lock-> t:f\n20 main:get [handing over]");
    assert_told(tell_turns("fffff", "RRRRp", "ppppp"), "\n40 main:get [handing over]\n10 main:get -lock-> t:f");
}

Test(links, a_woken_waiter_waits_for_whoever_has_taken_the_lock_meanwhile_and_otherwise_for_a_cpu)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), barger = add_thread(&profile, "barger");
    sketch_ticks(&profile, MAIN, 1, 5, "get",
                 (struct sample){.state = THREAD_RUNNABLE, .wait_kind = WAIT_LOCK, .waits_for = lock});
    sketch_ticks(&profile, barger, 1, 3, "flush", holding(&profile, lock));
    assert_told(tell_locks(&profile), "\n30 main:get =lock=> barger:flush\n20 main:get [runnable]");
}

Test(links, a_lock_whose_holder_cannot_be_seen_or_whose_owner_the_kernel_names_is_not_handing_over)
{
    WALL_PROFILE(profile);
    profile.has_wakes = false;
    uint32_t lock = sketch_lock(&profile, "flock /a"), owner = add_thread(&profile, "backup");
    sketch_wait(&profile, MAIN, 1, 3, "save", WAIT_FILE_LOCK, lock);
    sketch_ticks(&profile, add_thread(&profile, "woken"), 1, 3, "save",
                 (struct sample){.state = THREAD_RUNNABLE, .wait_kind = WAIT_FILE_LOCK, .waits_for = lock});
    sketch_run(&profile, owner, 1, 3, "copy");
    sketch_wake(&profile, MAIN, 1.1, owner)->source = WAKE_OWNER_SEEN;
    assert_told(tell_thread(&profile, MAIN), "\n20 main:save [unknown]\n10 main:save =file-lock=> backup:copy");
    profile.has_wakes = true;
    assert_told(tell_thread(&profile, MAIN), "\n20 main:save [handing over]\n10 main:save =file-lock=> backup:copy");
}

/* MAIN polls from tick 1 to 7, times out twice, and then gets an answer from the thread that this returns. */
static uint32_t poll_with_timeouts(struct profile *profile)
{
    uint32_t server = add_thread(profile, "server");
    sketch_wait(profile, MAIN, 1, 7, "poll", WAIT_EVENT, LOCK_NONE);
    sketch_wake_like(profile, MAIN, 2.5, (struct wake){.source = WAKE_BY_TIMER});
    sketch_wake_like(profile, MAIN, 4.5, (struct wake){.source = WAKE_BY_TIMER});
    sketch_wake(profile, MAIN, 7.5, server)->via = WAIT_SOCKET;
    return server;
}

Test(links, timeouts_do_not_hide_a_thread_that_is_busy_with_the_answer)
{
    WALL_PROFILE(profile);
    sketch_run(&profile, poll_with_timeouts(&profile), 1, 7, "query");
    assert_told(tell_thread(&profile, MAIN), "\n70 main:poll -socket-> server:query");
}

Test(links, timeouts_are_the_cause_while_the_answering_thread_has_yet_to_be_asked_and_not_while_it_waits_for_another)
{
    for (int is_asked = 0; is_asked <= 1; is_asked++) {
        WALL_PROFILE(profile);
        uint32_t server = poll_with_timeouts(&profile), store = add_thread(&profile, "store");
        sketch_wait(&profile, server, 1, 4, "read", WAIT_PIPE, LOCK_NONE);
        sketch_run(&profile, store, 1, 4, "scan");
        sketch_wake(&profile, server, 4.6, is_asked ? store : MAIN);
        sketch_run(&profile, server, 5, 7, "query");
        assert_told(tell_thread(&profile, MAIN),
                    scratch_format("\n40 main:poll %s\n30 main:poll -socket-> server:query",
                                   is_asked ? "-socket-> server:read -pipe-> store:scan" : "[timer]"));
    }
}

Test(links, waiters_that_wake_each_other_in_the_same_code_all_wait_for_the_holder)
{
    WALL_PROFILE(profile);
    sketch_run(&profile, MAIN, 1, 2, "flush");
    for (uint32_t place = 1; place <= 20; place++) {
        sketch_wait(&profile, add_thread(&profile, "pool"), 1, 2, "get", WAIT_LOCK, LOCK_NONE);
        sketch_wake(&profile, MAIN + place, 2.5 + place / 100.0, MAIN + place - 1);
    }
    assert_told(tell_locks(&profile), "\n400 pool:get -lock-> main:flush");
}

Test(links, a_suspended_task_is_no_part_of_its_threads_wait)
{
    WALL_PROFILE(profile);
    uint32_t loop = add_thread(&profile, "loop");
    for (int tick = 1; tick <= 3; tick++) {
        for (uint32_t thread = MAIN; thread <= loop; thread++)
            sketch_ticks(&profile, thread, tick, tick, "task", (struct sample){.is_suspended = true});
        sketch_wait(&profile, MAIN, tick, tick, "get", WAIT_LOCK, LOCK_NONE);
        sketch_run(&profile, loop, tick, tick, "flush");
    }
    sketch_wake(&profile, MAIN, 3.5, loop);
    assert_told(tell_locks(&profile), "\n30 main:get -lock-> loop:flush");
}

Test(links, a_packet_that_the_kernel_delivered_later_has_no_known_sender)
{
    WALL_PROFILE(profile);
    sketch_wait(&profile, MAIN, 1, 2, "poll", WAIT_EVENT, LOCK_NONE);
    sketch_wake_like(&profile, MAIN, 2.5, (struct wake){.source = WAKE_BY_KERNEL, .via = WAIT_SOCKET});
    assert_told(tell_thread(&profile, MAIN), "\n20 main:poll [unknown]");
}

Test(links, a_releaser_that_was_itself_waiting_for_the_lock_is_no_culprit)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), earlier = add_thread(&profile, "earlier");
    sketch_wait(&profile, MAIN, 1, 1, "get", WAIT_LOCK, lock);
    sketch_wait(&profile, earlier, 1, 1, "get", WAIT_LOCK, lock);
    sketch_wake(&profile, MAIN, 1.5, earlier);
    assert_told(tell_thread(&profile, MAIN), "\n10 main:get [handing over]");
}

Test(links, a_locks_waiter_that_times_out_or_takes_a_signal_and_waits_again_still_waits_for_the_releaser)
{
    WALL_PROFILE(profile);
    uint32_t slow = add_thread(&profile, "slow"), sender = add_thread(&profile, "sender");
    sketch_wait(&profile, MAIN, 1, 9, "get", WAIT_LOCK, sketch_lock(&profile, "m"));
    sketch_run(&profile, slow, 1, 9, "flush");
    sketch_run(&profile, sender, 1, 9, "alert");
    sketch_wake_like(&profile, MAIN, 3.5, (struct wake){.source = WAKE_BY_TIMER});
    sketch_wake(&profile, MAIN, 6.5, sender)->via = WAIT_SIGNAL;
    sketch_wake(&profile, MAIN, 9.5, slow);
    assert_told(tell_locks(&profile), "\n90 main:get -lock-> slow:flush");
}

Test(links, a_wait_goes_on_across_a_sample_on_the_way_back_to_sleep_but_not_across_real_work)
{
    for (int runs = 2; runs <= 3; runs++) {
        WALL_PROFILE(profile);
        uint32_t lock = sketch_lock(&profile, "m"), slow = add_thread(&profile, "slow");
        sketch_run(&profile, slow, 1, 9, "flush");
        sketch_wait(&profile, MAIN, 1, 2, "get", WAIT_LOCK, lock);
        sketch_wake_like(&profile, MAIN, 2.5, (struct wake){.source = WAKE_BY_TIMER});
        sketch_run(&profile, MAIN, 3, 2 + runs, "retry");
        sketch_wait(&profile, MAIN, 6, 9, "get", WAIT_LOCK, lock);
        sketch_wake(&profile, MAIN, 9.5, slow);
        assert_told(tell_locks(&profile), runs == 2 ? "\n60 main:get -lock-> slow:flush"
                                                    : "\n40 main:get -lock-> slow:flush\n20 main:get [unknown]");
    }
}

Test(links, a_signal_or_a_childs_exit_ends_only_a_wait_that_may_be_for_one_or_that_does_not_go_on)
{
    static const struct {
        enum wait_kind kind, signal;
        int last_tick;
        const char *told;
    } cases[] = {
        {WAIT_PIPE, WAIT_SIGNAL, 5, "\n50 main:get -pipe-> slow:flush"},
        {WAIT_CONDITION, WAIT_CHILD_EXIT, 5, "\n50 main:get -condition-> slow:flush"},
        {WAIT_LOCK, WAIT_CHILD_EXIT, 5, "\n50 main:get -lock-> slow:flush"},
        {WAIT_EVENT, WAIT_SIGNAL, 5, "\n30 main:get -signal-> sender:alert\n20 main:get -event-> slow:flush"},
        {WAIT_SOCKET, WAIT_SIGNAL, 3, "\n30 main:get -signal-> sender:alert"},
        {WAIT_LOCK, WAIT_SIGNAL, 3, "\n30 main:get [unknown]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        WALL_PROFILE(profile);
        uint32_t slow = add_thread(&profile, "slow"), sender = add_thread(&profile, "sender");
        sketch_run(&profile, slow, 1, 5, "flush");
        sketch_run(&profile, sender, 1, 5, "alert");
        sketch_wait(&profile, MAIN, 1, cases[i].last_tick, "get", cases[i].kind, LOCK_NONE);
        sketch_wake(&profile, MAIN, 3.5, sender)->via = cases[i].signal;
        if (cases[i].last_tick == 5)
            sketch_wake(&profile, MAIN, 5.5, slow);
        assert_told(tell_thread(&profile, MAIN), cases[i].told);
    }
}

Test(links, a_futex_that_a_threads_exit_wakes_is_a_join)
{
    WALL_PROFILE(profile);
    uint32_t worker = add_thread(&profile, "worker");
    sketch_wait(&profile, MAIN, 1, 2, "finish", WAIT_FUTEX, LOCK_NONE);
    sketch_run(&profile, worker, 1, 2, "work");
    sketch_wake(&profile, MAIN, 2.5, worker)->via = WAIT_THREAD_EXIT;
    assert_told(tell_thread(&profile, MAIN), "\n20 main:finish -thread-exit-> worker:work");
}

Test(links, a_locks_waiter_that_gives_up_blames_neither_the_timer_nor_a_later_releaser)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m"), later = add_thread(&profile, "later"), b = add_thread(&profile, "b");
    sketch_wait(&profile, MAIN, 1, 3, "get", WAIT_LOCK, lock);
    sketch_wake_like(&profile, MAIN, 3.5, (struct wake){.source = WAKE_BY_TIMER});
    sketch_run(&profile, b, 1, 9, "parse");
    sketch_wait(&profile, later, 8, 8, "get", WAIT_LOCK, lock);
    sketch_wake(&profile, later, 8.5, b);
    assert_told(tell_thread(&profile, MAIN), "\n30 main:get [unknown]");
}

Test(links, an_interrupt_ends_a_chain_and_the_thread_that_it_interrupted_is_not_blamed)
{
    static const struct {
        enum wake_source source;
        const char *told;
    } cases[] = {{WAKE_BY_TIMER, "\n20 main:poll [timer]"},
                 {WAKE_BY_DISK, "\n20 main:poll [disk]"},
                 {WAKE_BY_NETWORK, "\n20 main:poll [network]"},
                 {WAKE_BY_KERNEL, "\n20 main:poll [other]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        WALL_PROFILE(profile);
        uint32_t bystander = add_thread(&profile, "bystander");
        sketch_wait(&profile, MAIN, 1, 2, "poll", WAIT_EVENT, LOCK_NONE);
        sketch_run(&profile, bystander, 1, 2, "parse");
        sketch_wake(&profile, MAIN, 2.5, bystander)->source = cases[i].source;
        assert_told(tell_thread(&profile, MAIN), cases[i].told);
    }
}

Test(links, a_waker_without_a_sample_at_the_tick_is_named)
{
    WALL_PROFILE(profile);
    uint32_t late = add_thread(&profile, "late");
    sketch_wait(&profile, MAIN, 1, 4, "get", WAIT_SEMAPHORE, sketch_lock(&profile, "s"));
    sketch_wake(&profile, MAIN, 4.5, sketch_thread(&profile, 90, 90, "daemon"));
    sketch_wait(&profile, MAIN, 5, 7, "get", WAIT_SEMAPHORE, 1);
    sketch_run(&profile, late, 7, 7, "post");
    sketch_wake(&profile, MAIN, 7.5, late);
    assert_told(tell_locks(&profile), "\n40 main:get [not sampled: daemon]\n20 main:get [not sampled: late]"
                                      "\n10 main:get -semaphore-> late:post");
}

Test(links, a_wait_that_never_ends_is_told_from_one_whose_end_was_missed)
{
    WALL_PROFILE(profile);
    uint32_t lock = sketch_lock(&profile, "m");
    sketch_wait(&profile, MAIN, 1, 2, "get", WAIT_LOCK, lock);
    sketch_run(&profile, MAIN, 3, 3, "use");
    sketch_wait(&profile, MAIN, 4, 9, "get", WAIT_LOCK, lock);
    assert_told(tell_locks(&profile), "\n60 main:get [not ended]\n20 main:get [unknown]");
    profile.has_wakes = false;
    assert_told(tell_locks(&profile), "\n80 main:get [unknown]");
}

Test(links, a_chain_leads_through_threads_and_processes)
{
    WALL_PROFILE(profile);
    uint32_t worker = add_thread(&profile, "worker"), helper = sketch_thread(&profile, 20, 20, "helper");
    sketch_run(&profile, MAIN, 0, 0, "parse");
    sketch_wait(&profile, MAIN, 1, 10, "ask", WAIT_CONDITION, LOCK_NONE);
    sketch_wait(&profile, worker, 1, 10, "call", WAIT_EVENT, LOCK_NONE);
    sketch_run(&profile, helper, 1, 7, "compress");
    sketch_wait(&profile, helper, 8, 10, "fetch", WAIT_TIMER, LOCK_NONE);
    sketch_wake(&profile, worker, 10.4, helper)->via = WAIT_PIPE;
    sketch_wake(&profile, MAIN, 10.6, worker);
    assert_told(tell_thread(&profile, MAIN), "\n70 main:ask -condition-> worker:call -pipe-> helper:compress"
                                             "\n30 main:ask -condition-> worker:call -pipe-> helper:fetch [timer]"
                                             "\n10 main:parse");
}

Test(links, a_deadlock_is_a_cycle)
{
    WALL_PROFILE(profile);
    uint32_t locks[] = {sketch_lock(&profile, "a"), sketch_lock(&profile, "b")};
    add_thread(&profile, "other");
    for (uint32_t i = 0; i < 2; i++) {
        struct sample like = holding(&profile, locks[i]);
        like = (struct sample){
            .held = like.held, .waits_for = locks[1 - i], .state = THREAD_SLEEPING, .wait_kind = WAIT_LOCK};
        sketch_ticks(&profile, i, 1, 5, i ? "ba" : "ab", like);
    }
    assert_told(tell_thread(&profile, MAIN), "\n50 main:ab =lock=> other:ba [cycle]");
}

Test(links, a_cycle_is_not_added_to_a_like_chain_whose_end_was_missed)
{
    WALL_PROFILE(profile);
    uint32_t other = add_thread(&profile, "other");
    sketch_wait(&profile, MAIN, 1, 1, "ask", WAIT_PIPE, LOCK_NONE);
    sketch_wait(&profile, other, 1, 1, "serve", WAIT_PIPE, LOCK_NONE);
    sketch_wake(&profile, MAIN, 1.5, other);
    sketch_run(&profile, other, 2, 2, "use");
    sketch_wait(&profile, MAIN, 3, 4, "ask", WAIT_PIPE, LOCK_NONE);
    sketch_wait(&profile, other, 3, 4, "serve", WAIT_PIPE, LOCK_NONE);
    sketch_wake(&profile, MAIN, 4.5, other);
    sketch_wake(&profile, other, 4.6, MAIN);
    assert_told(tell_thread(&profile, MAIN),
                "\n20 main:ask -pipe-> other:serve [cycle]\n10 main:ask -pipe-> other:serve [unknown]");
}

Test(links, a_reused_tid_is_that_of_the_thread_that_had_it_at_the_wake)
{
    WALL_PROFILE(profile);
    uint32_t old = sketch_thread(&profile, 7, 8, "old"), new = sketch_thread(&profile, 7, 8, "new");
    sketch_run(&profile, old, 1, 3, "first");
    sketch_run(&profile, new, 5, 6, "second");
    sketch_wait(&profile, MAIN, 1, 3, "join", WAIT_THREAD_EXIT, LOCK_NONE);
    sketch_wait(&profile, MAIN, 5, 6, "join", WAIT_THREAD_EXIT, LOCK_NONE);
    sketch_wake(&profile, MAIN, 3.5, old);
    sketch_wake(&profile, MAIN, 6.5, new);
    assert_told(tell_thread(&profile, MAIN),
                "\n30 main:join -thread-exit-> old:first\n20 main:join -thread-exit-> new:second");
}

Test(links, a_thread_of_another_process_that_had_the_wakers_tid_is_not_blamed)
{
    WALL_PROFILE(profile);
    uint32_t old = sketch_thread(&profile, 20, 21, "old"), new = sketch_thread(&profile, 7, 21, "new");
    sketch_run(&profile, old, 1, 3, "innocent");
    sketch_run(&profile, new, 4, 5, "send");
    sketch_wait(&profile, MAIN, 1, 5, "read", WAIT_PIPE, LOCK_NONE);
    sketch_wake(&profile, MAIN, 5.5, new);
    assert_told(tell_thread(&profile, MAIN), "\n30 main:read [not sampled: new]\n20 main:read -pipe-> new:send");
}

Test(links, a_child_is_followed_back_to_before_its_exec)
{
    WALL_PROFILE(profile);
    uint32_t shell = sketch_thread(&profile, 20, 20, "sh"), gzip = sketch_thread(&profile, 20, 20, "gzip");
    sketch_run(&profile, shell, 1, 2, "expand");
    sketch_run(&profile, gzip, 3, 5, "deflate");
    sketch_wait(&profile, MAIN, 1, 5, "wait", WAIT_CHILD_EXIT, LOCK_NONE);
    sketch_wake(&profile, MAIN, 5.5, gzip);
    assert_told(tell_thread(&profile, MAIN),
                "\n30 main:wait -child-exit-> gzip:deflate\n20 main:wait -child-exit-> sh:expand");
}

Test(links, a_tick_whose_number_has_come_round_again_is_another_tick)
{
    WALL_PROFILE(profile);
    const int again = UINT16_MAX + 2;
    uint32_t lock = sketch_lock(&profile, "m"), past = add_thread(&profile, "past"),
             slow = add_thread(&profile, "slow");
    sketch_ticks(&profile, past, 1, 1, "innocent", holding(&profile, lock));
    sketch_wait(&profile, MAIN, again, again, "get", WAIT_LOCK, lock);
    sketch_run(&profile, slow, again, again, "flush");
    sketch_wake(&profile, MAIN, again + 0.5, slow);
    assert_told(tell_locks(&profile), "\n10 main:get -lock-> slow:flush");
}
