-- Each recursive step demands a smaller id, so that a damaged file cannot make a view endless.

CREATE VIEW location AS
SELECT frame.id AS frame_id, name.text AS name, module.text AS module, file.text AS file,
       line, function_line, kind, is_inlined
FROM frame
JOIN string AS name ON name.id = name_id
JOIN string AS module ON module.id = module_id
JOIN string AS file ON file.id = file_id;

-- A native frame with a line and no first line may be outside its function's file, and takes that of another frame.
CREATE VIEW frame_function AS
SELECT frame.id AS frame_id, name.text AS label, name_id || ':' || CASE
    WHEN module_id = 0 THEN file_id || ':' || function_line
    WHEN file_id <> 0 AND (line = 0 OR function_line > 0) THEN file_id
    ELSE coalesce(home_id, module_id)
END AS function_key
FROM frame JOIN string AS name ON name.id = name_id
LEFT JOIN (
    SELECT name_id, module_id, min(file_id) AS home_id FROM frame WHERE function_line > 0 GROUP BY name_id, module_id
) USING (name_id, module_id);

CREATE VIEW call_path AS
SELECT leaf.id AS stack_id, label AS leaf, (
    WITH RECURSIVE up (id, parent_id, path) AS (
        SELECT leaf.id, leaf.parent_id, frame_function.label
        UNION ALL
        SELECT stack.id, stack.parent_id, caller.label || ';' || path
        FROM up JOIN stack ON stack.id = up.parent_id AND stack.id < up.id
        JOIN frame_function AS caller USING (frame_id)
    )
    SELECT path FROM up WHERE parent_id IS NULL
) AS path
FROM stack AS leaf JOIN frame_function USING (frame_id);

CREATE VIEW hot_function AS
WITH RECURSIVE
    weighed AS MATERIALIZED (SELECT stack_id, sum(weight) AS weight FROM sample GROUP BY stack_id),
    up (leaf_id, weight, id, parent_id, frame_id) AS (
        SELECT id, weight, id, parent_id, frame_id FROM weighed JOIN stack ON id = stack_id
        UNION ALL
        SELECT leaf_id, weight, stack.id, stack.parent_id, stack.frame_id
        FROM up JOIN stack ON stack.id = up.parent_id AND stack.id < up.id
    ),
    -- The frame that stands for a function is one with a file and a first line, if there is such a one.
    known AS MATERIALIZED (
        SELECT frame_id, first_value(frame_id) OVER (
            PARTITION BY function_key ORDER BY function_line = 0, file_id = 0, is_inlined, frame_id
        ) AS function_id
        FROM frame_function JOIN frame ON frame.id = frame_id
    ),
    -- A function that is on a stack twice counts once.
    once AS (
        SELECT function_id, weight, max(up.id = leaf_id) AS is_leaf FROM up JOIN known USING (frame_id) GROUP BY leaf_id, 1
    ),
    summed AS (SELECT function_id AS frame_id, sum(weight * is_leaf) AS self, sum(weight) AS total FROM once GROUP BY 1)
SELECT name, self, total,
       self * nullif(ns_per_weight, 0) / 1e6 AS self_ms, total * nullif(ns_per_weight, 0) / 1e6 AS total_ms,
       iif(kind = (SELECT language FROM frame WHERE id = frame_id), file, module) AS place, file, label
FROM summed JOIN location USING (frame_id) JOIN frame_function USING (frame_id) JOIN profile
ORDER BY self DESC, total DESC, 1;

-- The ids are those of enum wait_kind.
CREATE VIEW wait_kind (id, name) AS
VALUES (1, 'lock'), (2, 'semaphore'), (3, 'file-lock'), (4, 'condition'), (5, 'futex'), (6, 'thread-exit'),
       (7, 'child-exit'), (8, 'pipe'), (9, 'socket'), (10, 'signal'), (11, 'event'), (12, 'timer'), (13, 'disk'),
       (14, 'network'), (15, 'other');

CREATE VIEW thread_wake AS
SELECT wake.id, ts, pid, tid, thread.name AS thread, source, (SELECT name FROM wait_kind WHERE id = via_id) AS via,
       nullif(waker_pid, 0) AS waker_pid, nullif(waker_tid, 0) AS waker_tid, nullif(waker_name, '') AS waker
FROM wake JOIN thread USING (utid);

CREATE VIEW thread_sample AS
SELECT sample.id, ts, weight, thread.pid, tid, thread.name AS thread,
       CASE state WHEN 0 THEN 'running' WHEN 1 THEN 'runnable' WHEN 2 THEN 'sleeping' WHEN 3 THEN 'disk'
                  WHEN 4 THEN 'stopped' END AS state,
       (SELECT label FROM frame_function WHERE frame_id = stack.frame_id) AS leaf,
       lock.name AS lock, awaited.name AS waits_for, stack_id, lock_set_id,
       tick, (SELECT name FROM wait_kind WHERE id = wait_kind_id) AS wait_kind,
       (SELECT nullif(text, '') FROM string WHERE id = task_id) AS task, is_suspended
FROM sample JOIN thread USING (utid)
LEFT JOIN stack ON stack.id = stack_id
LEFT JOIN lock ON lock.id = lock_id
LEFT JOIN lock AS awaited ON awaited.id = waits_for_id;

CREATE VIEW held_lock AS
WITH RECURSIVE member (lock_set_id, id, rest_id, lock_id) AS (
    SELECT id, id, rest_id, lock_id FROM lock_set
    UNION ALL
    SELECT lock_set_id, rest.id, rest.rest_id, rest.lock_id
    FROM member JOIN lock_set AS rest ON rest.id = member.rest_id AND rest.id < member.id
)
SELECT lock_set_id, lock_id, name FROM member JOIN lock ON lock.id = lock_id;

CREATE VIEW hold_waiter AS
SELECT slice.id AS slice_id, slice.name AS lock, tid, thread.name AS thread, waiter.dur / 1e6 AS waited_ms
FROM slice
JOIN waiter ON waiter.id >= first_waiter_id AND waiter.id < first_waiter_id + waiter_count
JOIN thread ON thread.utid = waiter.utid;

CREATE VIEW hold AS
SELECT slice.id AS slice_id, ts, slice.name AS lock, dur / 1e6 AS duration_ms, error_ns / 1e6 AS error_ms,
       tid, thread.name AS thread, (SELECT leaf FROM call_path WHERE stack_id = slice.stack_id) AS leaf,
       (SELECT total(waited_ms) FROM hold_waiter WHERE slice_id = slice.id) AS waited_ms,
       (SELECT group_concat(thread, ', ') FROM hold_waiter WHERE slice_id = slice.id) AS waiters, stack_id,
       (SELECT text FROM string WHERE id = holder_task_id) AS holder_task
FROM slice JOIN thread USING (utid) WHERE lock_id IS NOT NULL;

CREATE VIEW span AS
SELECT slice.id AS slice_id, ts, slice.name, category, dur / 1e6 AS duration_ms, pid, tid, thread.name AS thread, task,
       is_instant, is_open, memory_bytes, arg_set_id
FROM slice JOIN thread USING (utid) WHERE lock_id IS NULL;
