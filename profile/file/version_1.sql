-- What a query lays over a file of version 1, so that it looks like one of today's with no events.

CREATE VIEW profile AS SELECT *, '' AS title, 0 AS lost_events FROM main.profile;
CREATE VIEW slice AS SELECT *, 0 AS is_instant, 0 AS task, NULL AS memory_bytes, NULL AS arg_set_id FROM main.slice;
CREATE VIEW args (id, arg_set_id, key, value) AS SELECT 0, 0, '', 0 WHERE 0;
CREATE VIEW flow (id, ts, name, category, flow_id, phase, utid, arg_set_id) AS SELECT 0, 0, '', '', 0, '', 0, 0 WHERE 0;
CREATE VIEW counter (id, ts, name, category, value, pid, arg_set_id) AS SELECT 0, 0, '', '', 0, 0, 0 WHERE 0;
