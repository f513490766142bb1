-- Views that need span_nesting() of nesting.c or frame_label() of labels.c, so only a query has them. They take the
-- place of any in views.sql.

CREATE VIEW span AS
SELECT slice.id AS slice_id, ts, slice.name, category, dur / 1e6 AS duration_ms, pid, tid, thread.name AS thread, task,
       is_instant, is_open, memory_bytes, arg_set_id, span_nesting(slice.id, 'self_dur') / 1e6 AS self_ms,
       span_nesting(slice.id, 'depth') AS depth, span_nesting(slice.id, 'parent_id') AS parent_id,
       (SELECT name FROM slice AS above WHERE above.id = span_nesting(slice.id, 'parent_id')) AS parent
FROM slice JOIN thread USING (utid) WHERE lock_id IS NULL;

CREATE VIEW span_total AS
WITH counted AS (
    -- Time that an earlier span of the name has covered, as in recursion, counts once.
    SELECT id, name, ts, dur, is_open, max(ts + dur) OVER (
        PARTITION BY name, utid, task ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS covered
    FROM slice WHERE lock_id IS NULL AND NOT is_instant
),
summed AS (
    SELECT name, count(*) AS count, total(span_nesting(id, 'self_dur')) / 1e6 AS self_ms,
           total(max(0, ts + dur - max(ts, coalesce(covered, ts)))) / 1e6 AS total_ms,
           avg(dur) / 1e6 AS mean_ms, max(dur) / 1e6 AS max_ms, sum(is_open) AS open
    FROM counted GROUP BY name
)
SELECT name, count, min(self_ms, total_ms) AS self_ms, total_ms, mean_ms, max_ms, open
FROM summed ORDER BY total_ms DESC, name;

CREATE VIEW frame_function AS
SELECT id AS frame_id, frame_label(id, 'label') AS label, frame_label(id, 'function_key') AS function_key FROM frame;
