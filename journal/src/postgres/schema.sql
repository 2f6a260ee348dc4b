-- IF NOT EXISTS would need CREATE on the database even for a schema that was made beforehand.
DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{team}') THEN CREATE SCHEMA {team}; END IF; END $$;
CREATE TABLE {team}.events (seq bigint PRIMARY KEY, at text NOT NULL, actor text NOT NULL, kind text NOT NULL,
  task text, run text, hash text NOT NULL, body text NOT NULL, content text);
CREATE INDEX events_task ON {team}.events (task, seq) WHERE task IS NOT NULL;
CREATE INDEX events_run ON {team}.events (run, seq) WHERE run IS NOT NULL;
-- The planner's samples would keep a text after its redaction.
ALTER TABLE {team}.events ALTER content SET STATISTICS 0;
CREATE FUNCTION {team}.append_only() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN RAISE EXCEPTION 'events are append-only'; END $$;
CREATE TRIGGER events_keep BEFORE DELETE OR TRUNCATE OR UPDATE OF seq, at, actor, kind, task, run, hash, body
  ON {team}.events EXECUTE FUNCTION {team}.append_only();
CREATE TRIGGER events_keep_content BEFORE UPDATE OF content ON {team}.events
  FOR EACH STATEMENT WHEN (current_setting('daicho.redacting', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION {team}.append_only();
-- Keys are bytes, so that they sort the same under every collation. Rows change often, and spare room lets them
-- change in place.
CREATE TABLE {team}.state (key bytea PRIMARY KEY, value text NOT NULL) WITH (fillfactor = 70);
ALTER TABLE {team}.state ALTER value SET STATISTICS 0;
CREATE VIEW {team}.about AS SELECT 1 AS version;
