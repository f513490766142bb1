-- The tables of a .perfspy file in version 2. Do not change them: migrations.c adds what later versions have.
-- tables.c fills and reads them, and docs/reference/profile-file.md explains them.

CREATE TABLE profile (
    id INTEGER PRIMARY KEY, is_complete INTEGER, has_timeline INTEGER, has_process_roots INTEGER,
    command TEXT, options TEXT, host TEXT, backend TEXT, mode TEXT, lock_role TEXT,
    rate_hz INTEGER, unit TEXT, ns_per_weight NUMERIC, ts INTEGER, dur INTEGER, wall_ts INTEGER, target_cpu_ns INTEGER,
    lost INTEGER, truncated INTEGER, unnamed INTEGER, late_ticks INTEGER, restarted_calls INTEGER, guessed INTEGER,
    title TEXT, lost_events INTEGER
);
CREATE TABLE note (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE string (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE frame (
    id INTEGER PRIMARY KEY, name_id INTEGER REFERENCES string, module_id INTEGER REFERENCES string,
    file_id INTEGER REFERENCES string, line INTEGER, function_line INTEGER, kind TEXT, is_inlined INTEGER
);
CREATE TABLE stack (id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stack, frame_id INTEGER REFERENCES frame);
CREATE TABLE thread (utid INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, process_name TEXT);
CREATE TABLE lock (
    id INTEGER PRIMARY KEY, name TEXT, pid INTEGER, is_watched INTEGER, is_unsure INTEGER,
    watched_ns INTEGER, held_ns INTEGER, waited_ns INTEGER
);
CREATE TABLE lock_set (id INTEGER PRIMARY KEY, rest_id INTEGER REFERENCES lock_set, lock_id INTEGER REFERENCES lock);
CREATE TABLE sample (
    id INTEGER PRIMARY KEY, ts INTEGER, weight NUMERIC, utid INTEGER REFERENCES thread,
    stack_id INTEGER REFERENCES stack, state INTEGER, lock_id INTEGER REFERENCES lock,
    waits_for_id INTEGER REFERENCES lock, lock_set_id INTEGER REFERENCES lock_set
);
CREATE TABLE waiter (id INTEGER PRIMARY KEY, utid INTEGER REFERENCES thread, dur INTEGER);
CREATE TABLE slice (
    id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, category TEXT, name TEXT, utid INTEGER REFERENCES thread,
    stack_id INTEGER REFERENCES stack, lock_id INTEGER REFERENCES lock, error_ns INTEGER,
    began_earlier INTEGER, is_open INTEGER, successor_utid INTEGER REFERENCES thread,
    first_waiter_id INTEGER, waiter_count INTEGER,
    is_instant INTEGER DEFAULT 0, task INTEGER DEFAULT 0, memory_bytes INTEGER, arg_set_id INTEGER
);
-- A value has no declared type, so that it keeps the one that it was given.
CREATE TABLE args (id INTEGER PRIMARY KEY, arg_set_id INTEGER, key TEXT, value);
CREATE TABLE flow (
    id INTEGER PRIMARY KEY, ts INTEGER, name TEXT, category TEXT, flow_id INTEGER, phase TEXT,
    utid INTEGER REFERENCES thread, arg_set_id INTEGER
);
CREATE TABLE counter (
    id INTEGER PRIMARY KEY, ts INTEGER, name TEXT, category TEXT, value, pid INTEGER, arg_set_id INTEGER
);
