-- Every role that may use the schema may use what is in it, so one grant lets a user in:
--   GRANT USAGE ON SCHEMA threadls TO ann;
-- A row's owner is the role that logged in. The policies hold whatever program that role uses.

CREATE TABLE threadls.sessions (
    key        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner      text NOT NULL DEFAULT session_user,
    machine    text NOT NULL,
    id         text NOT NULL CHECK (id ~ '^[A-Za-z0-9_][A-Za-z0-9_-]{0,99}$'),
    pulled_at  bigint NOT NULL,             -- Tells a copy that has gone its own way from its original. Otherwise 0.
    project    text NOT NULL,
    private    boolean NOT NULL DEFAULT true,
    parent     text NOT NULL DEFAULT '',    -- The id of the session whose subagent this is.
    agent      text NOT NULL DEFAULT '',
    natives    text[] NOT NULL DEFAULT '{}', -- The ids under which the agents keep the conversation.
    updated_at timestamptz NOT NULL DEFAULT 'epoch' CHECK (updated_at BETWEEN 'epoch' AND '9999-01-01Z'),
    about      text NOT NULL DEFAULT '{}',  -- JSON: what a list shows.
    origin     text NOT NULL DEFAULT '',    -- The id of the session that the events up to copied are from.
    copied     bigint NOT NULL DEFAULT 0,
    last_seq   bigint NOT NULL DEFAULT 0,
    progress   text NOT NULL DEFAULT '{}',  -- JSON: what the next push needs to go on.
    UNIQUE (owner, id, machine, pulled_at)
);
CREATE INDEX ON threadls.sessions (updated_at, key);
CREATE INDEX ON threadls.sessions (project, updated_at, key);
CREATE INDEX ON threadls.sessions (id);
CREATE INDEX ON threadls.sessions (parent) WHERE parent <> '';

-- Events that only the pushing machine has a use for leave gaps in seq.
CREATE TABLE threadls.events (
    session bigint NOT NULL REFERENCES threadls.sessions ON DELETE CASCADE,
    seq     bigint NOT NULL,
    at      timestamptz NOT NULL,
    kind    text NOT NULL,
    event   text NOT NULL,  -- JSON, as in an export.
    words   text,           -- As threadls splits them, with a space before and after each.
    PRIMARY KEY (session, seq)
);

-- The index has an event's words without their places, of which PostgreSQL keeps too few for a long output. The text decides
-- whether they are in a row. The session is a word too, so a common word is found in one session without reading the others'.
CREATE FUNCTION threadls.lexemes(session bigint, words text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_to_tsvector(
    CASE WHEN octet_length(words) > 500000 THEN '{~long}' ELSE array_remove(string_to_array(words, ' '), '') END || ('~' || session::text));
CREATE INDEX ON threadls.events USING gin (threadls.lexemes(session, words)) WITH (gin_pending_list_limit = 256) WHERE words IS NOT NULL;

-- The model calls up to a seq that no earlier row has, in threadls's compact encoding.
CREATE TABLE threadls.spending (
    session bigint NOT NULL REFERENCES threadls.sessions ON DELETE CASCADE,
    seq     bigint NOT NULL,
    calls   bytea NOT NULL,
    PRIMARY KEY (session, seq)
);

-- The paths that a session's tools have read or changed.
CREATE TABLE threadls.files (
    session bigint NOT NULL REFERENCES threadls.sessions ON DELETE CASCADE,
    path    text NOT NULL,
    PRIMARY KEY (session, path)
);

-- A user's sessions of a project are private while any of their machines says so.
CREATE TABLE threadls.private_projects (
    owner   text NOT NULL DEFAULT session_user,
    project text NOT NULL,
    store   text NOT NULL,  -- A random id, since two machines may have one name.
    PRIMARY KEY (owner, project, store)
);

-- The ids that are not to be pushed again.
CREATE TABLE threadls.removed (
    owner text NOT NULL DEFAULT session_user,
    id    text NOT NULL,
    PRIMARY KEY (owner, id)
);

ALTER TABLE threadls.sessions ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON threadls.sessions USING (owner = session_user);
CREATE POLICY shared ON threadls.sessions FOR SELECT USING (NOT private);
GRANT SELECT, DELETE, INSERT (machine, id, pulled_at, project, private),
    UPDATE (machine, project, private, parent, natives, agent, updated_at, about, origin, copied, last_seq, progress) ON threadls.sessions TO PUBLIC;

DO $$
DECLARE
    part text;
BEGIN
    FOREACH part IN ARRAY '{events, spending, files}'::text[] LOOP
        EXECUTE format('ALTER TABLE threadls.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON threadls.%1$I USING ((SELECT owner FROM threadls.sessions WHERE key = session) = session_user);
            CREATE POLICY shared ON threadls.%1$I FOR SELECT USING ((SELECT true FROM threadls.sessions WHERE key = session));
            GRANT SELECT, INSERT, DELETE ON threadls.%1$I TO PUBLIC', part);
    END LOOP;
    FOREACH part IN ARRAY '{private_projects, removed}'::text[] LOOP
        EXECUTE format('ALTER TABLE threadls.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON threadls.%1$I USING (owner = session_user);
            GRANT SELECT, INSERT, DELETE ON threadls.%1$I TO PUBLIC', part);
    END LOOP;
END $$;

-- The tables' owner is not held to the policies, so threadls reads through this view.
CREATE VIEW threadls.readable WITH (security_invoker) AS
SELECT * FROM threadls.sessions WHERE owner = session_user OR NOT private;
GRANT SELECT ON threadls.readable TO PUBLIC;

-- Under a policy, PostgreSQL uses no text index. So these two run as the tables' owner, and check for themselves who may read.
-- Adding 0 keeps the planner from choosing the primary key, by which it would read a whole session.

CREATE FUNCTION threadls.sessions_with(query tsquery) RETURNS SETOF bigint LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 100
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT key FROM threadls.readable WHERE key = ANY (ARRAY(
        SELECT DISTINCT session + 0 FROM threadls.events WHERE words IS NOT NULL AND threadls.lexemes(session, words) @@ (query || '~long')));
END $$;

-- A session's latest events between two seqs and two times whose words match a query and contain each of some texts.
CREATE FUNCTION threadls.matches(in_session bigint, query tsquery, texts text[], after_seq bigint, before_seq bigint, since timestamptz, until timestamptz, most bigint)
RETURNS SETOF bigint LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 3
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    own tsquery := ('~' || in_session)::tsquery;
    wanted tsquery := coalesce((query || '~long') && own, own);
BEGIN
    RETURN QUERY
    SELECT seq FROM (
        SELECT seq, words FROM threadls.events
        WHERE words IS NOT NULL AND threadls.lexemes(session, words) @@ wanted
            AND session + 0 = in_session AND seq + 0 > after_seq AND seq + 0 < before_seq AND at >= since AND at < until
        ORDER BY seq + 0 DESC OFFSET 0) found
    WHERE EXISTS (SELECT FROM threadls.readable WHERE key = in_session)
        AND NOT EXISTS (SELECT FROM unnest(texts) text WHERE strpos(words, text) = 0)
    LIMIT most;
END $$;
