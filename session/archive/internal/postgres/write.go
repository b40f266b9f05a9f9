package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A Name tells apart the sessions that one machine of one user pushes.
type Name struct {
	ID       string
	PulledAt int64 // In milliseconds, for a session that began as a copy from the archive.
}

// Progress is how far a session has been pushed.
type Progress struct {
	LastSeq    int64           `json:"-"`
	Project    string          `json:"-"`       // The one under which the archive has it.
	Digest     string          `json:"digest"`  // Of the event at LastSeq.
	Edition    string          `json:"edition"` // How the session was when all of it was last pushed, or "" while some is missing.
	Unredacted bool            `json:"unredacted,omitzero"`
	Calls      index.OpenCalls `json:"calls,omitempty"`
}

// A Batch is the next events of a session, and how the session is now.
type Batch struct {
	Name
	Machine   string
	Ancestors []string // The ids of its parent, and so on. Removing any of those removes it.
	Project   string
	Agent     string
	UpdatedAt time.Time
	About     About

	After    Progress // What the archive must have for the events to follow.
	Replaces bool     // They take the place of all that.
	Reaches  Progress

	Events   []Event
	Spending []byte
	Files    []string
	Natives  []string // More ids under which an agent keeps the conversation. Removing the session removes those.
	Origin   string   // If set, the session that the events up to Copied are from.
	Copied   int64
}

// An Event is one that is ready to be stored.
type Event struct {
	transcript.Event
	Kind  wire.HitKind
	Words string
}

var (
	// ErrRemoved reports a session that is not to be pushed again.
	ErrRemoved = fault.New(fault.Conflict, "the session was removed from the archive")
	// ErrOvertaken reports that another push has changed the session meanwhile.
	ErrOvertaken = fault.New(fault.Conflict, "another push from a machine of this name is sending it")
)

// Pushed returns how far a machine has pushed its sessions with some ids, and which ids the user has removed.
func (a *Archive) Pushed(ctx context.Context, machine string, ids []string) (pushed map[Name]Progress, removed map[string]bool, err error) {
	pushed, removed = map[Name]Progress{}, map[string]bool{}
	err = a.do(ctx, func(ctx context.Context) error {
		const query = `SELECT id, pulled_at, project, last_seq, progress FROM threadls.sessions WHERE owner = session_user AND id = ANY ($2) AND machine = $1
			UNION ALL SELECT id, 0, '', -1, '' FROM threadls.removed WHERE owner = session_user AND id = ANY ($2)`
		rows, _ := a.conn.Query(ctx, query, storable(machine), ids) // The rows have the error.
		var name Name
		var project string
		var lastSeq int64
		var encoded []byte
		_, err := pgx.ForEachRow(rows, []any{&name.ID, &name.PulledAt, &project, &lastSeq, &encoded}, func() error {
			if progress := jsonx.Peek[Progress](encoded); lastSeq < 0 {
				removed[name.ID] = true
			} else {
				progress.Project, progress.LastSeq = project, lastSeq
				pushed[name] = progress
			}
			return nil
		})
		return err
	})
	return pushed, removed, err
}

// Append stores all of a batch, or none of it.
func (a *Archive) Append(ctx context.Context, b Batch) error {
	return a.change(ctx, "session "+a.User+" "+b.ID, func(ctx context.Context, tx pgx.Tx) error {
		key, err := claim(ctx, tx, b)
		if err != nil {
			return err
		}
		var writes pgx.Batch
		if b.Replaces {
			for _, table := range []string{"events", "spending", "files"} {
				writes.Queue("DELETE FROM threadls."+table+" WHERE session = $1", key)
			}
			writes.Queue("UPDATE threadls.sessions SET origin = '', copied = 0 WHERE key = $1", key)
		}
		queueEvents(&writes, key, b.Events)
		if len(b.Spending) > 0 {
			writes.Queue("INSERT INTO threadls.spending VALUES ($1, $2, $3)", key, b.Reaches.LastSeq, b.Spending)
		}
		for i, path := range b.Files {
			b.Files[i] = storable(text.Tail(path, 2000)) // An index takes no more.
		}
		writes.Queue("INSERT INTO threadls.files SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", key, b.Files)
		if b.Origin != "" {
			writes.Queue("UPDATE threadls.sessions SET origin = $2, copied = $3, natives = '{}' WHERE key = $1", key, storable(b.Origin), b.Copied)
		}
		writes.Queue(`UPDATE threadls.sessions SET parent = $2, agent = $3, updated_at = least(greatest($4, timestamptz 'epoch'), '9999-01-01Z'),
			about = $5, last_seq = $6, progress = $7, natives = natives || $8::text[] WHERE key = $1`,
			key, append(b.Ancestors, "")[0], storable(b.Agent), b.UpdatedAt, string(jsonx.MustMarshal(b.About)), b.Reaches.LastSeq, string(jsonx.MustMarshal(b.Reaches)), b.Natives)
		return tx.SendBatch(ctx, &writes).Close()
	})
}

// claim returns the key of the session that a batch continues, which it adds if need be.
// A private one keeps its project, since its folder may have become a clone of another.
func claim(ctx context.Context, tx pgx.Tx, b Batch) (key int64, err error) {
	var isRemoved bool
	var lastSeq int64
	var encoded []byte
	var checks pgx.Batch
	checks.Queue("SELECT pg_advisory_xact_lock_shared(hashtextextended('threadls user ' || session_user, 0))") // See [Archive.changeAlone].
	checks.Queue("SELECT EXISTS (SELECT FROM threadls.removed WHERE owner = session_user AND id = ANY ($1))", append([]string{b.ID}, b.Ancestors...)).
		QueryRow(func(row pgx.Row) error { return row.Scan(&isRemoved) })
	checks.Queue(`INSERT INTO threadls.sessions (machine, id, pulled_at, project, private)
		VALUES ($1, $2, $3, $4, EXISTS (SELECT FROM threadls.private_projects WHERE owner = session_user AND project = $4))
		ON CONFLICT (owner, id, machine, pulled_at) DO UPDATE
		SET project = CASE WHEN sessions.private THEN sessions.project ELSE $4 END, private = sessions.private OR excluded.private RETURNING key, last_seq, progress`,
		storable(b.Machine), b.ID, b.PulledAt, storable(b.Project)).
		QueryRow(func(row pgx.Row) error { return row.Scan(&key, &lastSeq, &encoded) })
	switch err = tx.SendBatch(ctx, &checks).Close(); {
	case err != nil:
		return 0, err
	case isRemoved:
		return 0, ErrRemoved
	case lastSeq != b.After.LastSeq || jsonx.Peek[Progress](encoded).Digest != b.After.Digest:
		return 0, ErrOvertaken
	}
	return key, nil
}

func queueEvents(writes *pgx.Batch, key int64, events []Event) {
	var seqs []int64
	var times []time.Time
	var kinds, encoded, words []string
	for _, e := range events {
		seqs, times, kinds = append(seqs, e.Seq), append(times, e.At), append(kinds, string(e.Kind))
		encoded, words = append(encoded, storable(string(jsonx.MustMarshal(e.Event)))), append(words, storable(e.Words))
	}
	// A table with policies takes no COPY.
	writes.Queue(`INSERT INTO threadls.events SELECT $1, seq, at, kind, event, nullif(words, '')
		FROM unnest($2::bigint[], $3::timestamptz[], $4::text[], $5::text[], $6::text[]) given (seq, at, kind, event, words)`, key, seqs, times, kinds, encoded, words)
}

// changeAlone makes a change while none of the user's pushes is between its checks and its commit.
func (a *Archive) changeAlone(ctx context.Context, work func(context.Context, pgx.Tx) error) error {
	return a.change(ctx, "user "+a.User, work)
}

// Remove deletes the user's sessions of some ids, from whichever machine, with their subagents. None of them can be pushed again.
func (a *Archive) Remove(ctx context.Context, ids ...string) (deleted int, err error) {
	err = a.changeAlone(ctx, func(ctx context.Context, tx pgx.Tx) error {
		result, err := tx.Exec(ctx, `WITH RECURSIVE family (id) AS (
				SELECT unnest($1::text[])
				UNION SELECT unnest(s.natives || s.id) FROM threadls.sessions s JOIN family f ON f.id = s.id OR f.id = s.parent AND s.parent <> '' WHERE s.owner = session_user),
			noted AS (INSERT INTO threadls.removed (id) SELECT id FROM family ON CONFLICT DO NOTHING)
			DELETE FROM threadls.sessions WHERE owner = session_user AND id IN (SELECT id FROM family)`, ids)
		deleted = int(result.RowsAffected())
		return err
	})
	return deleted, err
}

// Rename moves the sessions with some ids from a machine's former name, which another may still have, to its new one.
func (a *Archive) Rename(ctx context.Context, former, machine string, ids []string) error {
	return a.changeAlone(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE threadls.sessions s SET machine = $2 WHERE owner = session_user AND machine = $1 AND id = ANY ($3)
			AND NOT EXISTS (SELECT FROM threadls.sessions WHERE (owner, id, machine, pulled_at) = (s.owner, s.id, $2, s.pulled_at))`, storable(former), storable(machine), ids)
		return err
	})
}

// SetPrivacy records which projects a store keeps private, and which it shares. It has no say about any other.
func (a *Archive) SetPrivacy(ctx context.Context, store string, private, shared []string) error {
	store = storable(store)
	kept, err := collect(ctx, a, "SELECT project FROM threadls.private_projects WHERE owner = session_user AND store = $1", statement{[]any{store}}, pgx.RowTo[string])
	isKept := func(project string) bool { return slices.Contains(kept, project) }
	if err != nil || !slices.ContainsFunc(shared, isKept) && len(slices.DeleteFunc(slices.Clone(private), isKept)) == 0 {
		return err
	}
	return a.changeAlone(ctx, func(ctx context.Context, tx pgx.Tx) error {
		var writes pgx.Batch
		writes.Queue("DELETE FROM threadls.private_projects WHERE owner = session_user AND store = $1 AND project = ANY ($2)", store, shared)
		writes.Queue("INSERT INTO threadls.private_projects (store, project) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING", store, private)
		writes.Queue(`UPDATE threadls.sessions SET private = NOT private WHERE owner = session_user AND project = ANY ($1)
			AND private <> (project IN (SELECT project FROM threadls.private_projects WHERE owner = session_user))`, slices.Concat(private, shared))
		return tx.SendBatch(ctx, &writes).Close()
	})
}

// Projects returns how the user's projects of some names stand.
func (a *Archive) Projects(ctx context.Context, machine string, names []string) (projects []wire.ArchivedProject, err error) {
	err = a.do(ctx, func(ctx context.Context) (err error) {
		rows, _ := a.conn.Query(ctx, `SELECT name, EXISTS (SELECT FROM threadls.private_projects WHERE owner = session_user AND project = name),
			count(s.key), count(*) FILTER (WHERE s.progress LIKE '%"unredacted":true%')
			FROM unnest($2::text[]) name LEFT JOIN threadls.sessions s ON (s.owner, s.project, s.machine) = (session_user, name, $1) GROUP BY name ORDER BY name`, storable(machine), names)
		projects, err = pgx.CollectRows(rows, pgx.RowToStructByPos[wire.ArchivedProject])
		return err
	})
	return projects, err
}
