#include "render/trace/trace_sender.h"

#include "base/memory.h"
#include "base/text.h"
#include "render/trace/trace_words.h"

void sender_init(struct trace_sender *sender, const struct profile *profile, const struct trace_sink *sink)
{
    size_t size = interner_count(&profile->strings) * sizeof(uint32_t);
    *sender = (struct trace_sender){.profile = profile,
                                    .sink = sink,
                                    .name_of_string = must_zalloc(size),
                                    .text_of_string = must_zalloc(size),
                                    .last_made_up_id = TRACE_FIRST_MADE_UP_ID};
    /* A process that execs is best known by its last name. */
    ARRAY_EACH(thread, &profile->threads) {
        if (thread->process_name != STRING_EMPTY)
            map_put(&sender->process_names, (uint32_t)thread->pid, thread->process_name);
    }
}

void sender_deinit(struct trace_sender *sender)
{
    interner_deinit(&sender->names);
    interner_deinit(&sender->texts);
    map_deinit(&sender->used_tids);
    map_deinit(&sender->named_pids);
    map_deinit(&sender->process_names);
    map_deinit(&sender->span_tids);
    free(sender->name_of_string);
    free(sender->text_of_string);
    free(sender->arguments.items);
}

static uint32_t intern_printable(struct interner *interner, const char *bytes)
{
    AUTO_FREE char *text = text_printable(bytes);
    return interner_add_text(interner, text);
}

uint32_t sender_name(struct trace_sender *sender, const char *bytes)
{
    return intern_printable(&sender->names, bytes);
}

uint32_t sender_name_of(struct trace_sender *sender, uint32_t string)
{
    if (!sender->name_of_string[string])
        sender->name_of_string[string] = sender_name(sender, profile_string(sender->profile, string)) + 1;
    return sender->name_of_string[string] - 1;
}

const char *sender_text(struct trace_sender *sender, uint32_t string)
{
    if (!sender->text_of_string[string])
        sender->text_of_string[string] = intern_printable(&sender->texts, profile_string(sender->profile, string)) + 1;
    return interner_get(&sender->texts, sender->text_of_string[string] - 1);
}

const char *sender_thread_title(const struct trace_sender *sender, const struct thread *thread)
{
    const char *title = profile_string(sender->profile, thread->name ?: thread->process_name);
    return *title ? title : "thread";
}

static const char *key_text(struct trace_sender *sender, uint32_t key)
{
    const char *text = sender_text(sender, key);
    if (!trace_key_is_reserved(text))
        return text;
    AUTO_FREE char *longer = must_format("%s_", text);
    return interner_get(&sender->texts, interner_add_text(&sender->texts, longer));
}

void sender_add_arguments(struct trace_sender *sender, const struct event_label *label)
{
    for (uint32_t i = 0; i < label->argument_count; i++) {
        const struct argument *argument = &sender->profile->arguments.items[label->first_argument + i];
        const char *key = key_text(sender, argument->key);
        struct trace_argument sent = {key, TRACE_INTEGER, .integer = argument->integer};
        if (argument->kind == ARGUMENT_TEXT)
            sent = (struct trace_argument){key, TRACE_TEXT, .text = sender_text(sender, argument->text)};
        else if (argument->kind == ARGUMENT_REAL)
            sent = (struct trace_argument){key, TRACE_REAL, .real = argument->real};
        ARRAY_PUSH(&sender->arguments, sent);
    }
}

static const char *process_name(const struct trace_sender *sender, int32_t pid)
{
    uint32_t name = (uint32_t)map_get(&sender->process_names, (uint32_t)pid);
    return name == STRING_EMPTY ? "process" : profile_string(sender->profile, name);
}

/* Viewers take id 0 for the kernel's idle task, and draw all tracks with one tid as one. */
static int32_t choose_tid(struct trace_sender *sender, const struct trace_track *track)
{
    int32_t tid = track->tid;
    if (track->kind == TRACK_COUNTER)
        return track->pid;
    if (track->kind != TRACK_SPANS || tid <= 0 || tid > TRACE_FIRST_MADE_UP_ID) {
        while (tid <= 0 || map_get(&sender->used_tids, (uint64_t)tid))
            tid = ++sender->last_made_up_id;
    }
    map_put(&sender->used_tids, (uint64_t)tid, 1);
    return tid;
}

int32_t sender_send_track(struct trace_sender *sender, struct trace_track track)
{
    int32_t real_pid = track.pid;
    track.pid = real_pid > 0 ? real_pid : TRACE_FIRST_MADE_UP_ID;
    track.tid = choose_tid(sender, &track);
    bool is_named = !map_add(&sender->named_pids, (uint64_t)track.pid);

    AUTO_FREE char *name = text_printable(track.name);
    AUTO_FREE char *thread = track.thread_name ? text_printable(track.thread_name) : NULL;
    AUTO_FREE char *process = is_named ? NULL : text_printable(process_name(sender, real_pid));
    track.name = name;
    track.thread_name = thread;
    track.process_name = process;
    sender->sink->add_track(sender->sink->context, &track);
    return track.tid;
}

void sender_send_event(struct trace_sender *sender, struct trace_event event)
{
    event.name = interner_get(&sender->names, event.name_id);
    if (!event.arguments) {
        event.arguments = sender->arguments.items;
        event.argument_count = sender->arguments.count;
    }
    sender->sink->add_event(sender->sink->context, &event);
    sender->arguments.count = 0;
}
