package postgres

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/transcript"
)

// About is what the archive says of a session beside its columns. Like them, it may be anything that another user has written.
type About struct {
	Title     string                `json:"title"`
	Cwd       string                `json:"cwd"`
	Subfolder string                `json:"subfolder,omitempty"` // Of the workspace in its repository, with slashes.
	Model     string                `json:"model,omitempty"`
	CreatedAt time.Time             `json:"createdAt"`
	LastTurn  transcript.TurnStatus `json:"lastTurn,omitempty"`
	Totals    transcript.Totals     `json:"totals"`
	Rewinds   []transcript.Rewind   `json:"rewinds,omitempty"`
	// Covered says that the calls which threadls had this subagent make are in its parent too.
	Covered bool `json:"covered,omitzero"`
}

// A Session is one that the user may read.
type Session struct {
	transcript.Archived
	Name
	Parent, Agent, Origin string
	UpdatedAt             time.Time
	LastSeq               int64
	About
}

const sessionColumns = "s.key, s.owner, s.machine, s.project, s.id, s.pulled_at, s.parent, s.agent, s.origin, s.updated_at, s.last_seq, s.about"

// scan reads [sessionColumns], and any that follow them.
func (s *Session) scan(row pgx.CollectableRow, more ...any) error {
	var about []byte
	err := row.Scan(append([]any{&s.Key, &s.User, &s.Machine, &s.Project, &s.ID, &s.PulledAt, &s.Parent, &s.Agent, &s.Origin, &s.UpdatedAt, &s.LastSeq, &about}, more...)...)
	s.About, s.UpdatedAt = jsonx.Peek[About](about), s.UpdatedAt.UTC()
	return err
}

// A Filter selects the sessions that have all that is set in it.
type Filter struct {
	Key                           int64
	Project, Agent, Machine, User string
	Part                          string    // The start or the end of an id.
	File                          string    // A file or a folder that the session has read or changed.
	Since                         time.Time // Of the session's last event.
}

// A Position is a place in the order of sessions, in which the most recently active comes first. The zero one is before all.
type Position struct {
	UpdatedAt time.Time
	Key       int64
}

// Position returns the session's place.
func (s Session) Position() Position { return Position{s.UpdatedAt, s.Key} }

// A statement is SQL with its arguments. What is not asked for is left out of it, so that the planner can choose an index.
type statement struct {
	args []any
}

// arg returns the placeholder of a new argument.
func (st *statement) arg(value any) string {
	if s, ok := value.(string); ok {
		value = storable(s)
	}
	st.args = append(st.args, value)
	return "$" + strconv.Itoa(len(st.args))
}

// where returns the condition of a filter on the sessions with an alias.
func (st *statement) where(alias string, f Filter) string {
	conditions := []string{"true"}
	add := func(wanted bool, condition string, value any) {
		if wanted {
			conditions = append(conditions, fmt.Sprintf(condition, alias, st.arg(value)))
		}
	}
	add(f.Key != 0, "%s.key = %s", f.Key)
	add(f.Project != "", "%s.project = %s", f.Project)
	add(f.Agent != "", "%s.agent = %s", f.Agent)
	add(f.Machine != "", "%s.machine = %s", f.Machine)
	add(f.User != "", "%s.owner = %s", f.User)
	add(f.Part != "", "(starts_with(%[1]s.id, %[2]s) OR right(%[1]s.id, length(%[2]s)) = %[2]s)", f.Part)
	add(f.File != "", "EXISTS (SELECT FROM threadls.files WHERE session = %s.key AND strpos('/' || path || '/', %s) > 0)", "/"+strings.Trim(f.File, "/")+"/")
	add(!f.Since.IsZero(), "%s.updated_at >= %s", f.Since)
	return strings.Join(conditions, " AND ")
}

// beyond returns the condition that the session s compares so with a position, in the order of time.
func (st *statement) beyond(comparison string, p Position) string {
	if p == (Position{}) {
		return "true"
	}
	return fmt.Sprintf("(s.updated_at, s.key) %s (%s, %s)", comparison, st.arg(p.UpdatedAt), st.arg(p.Key))
}

const newestFirst = " ORDER BY s.updated_at DESC, s.key DESC"

// A Listed is a session in a list.
type Listed struct {
	Session
	Subagents int
}

// List returns at most limit sessions after a position: the subagents of a parent, or with nil those that have none here.
func (a *Archive) List(ctx context.Context, f Filter, parent *Session, after Position, limit int) (list []Listed, err error) {
	const isChild = "c.parent = p.id AND c.parent <> '' AND c.owner = p.owner AND c.machine = p.machine"
	childOf := func(child, parent string) string {
		return strings.NewReplacer("c.", child+".", "p.", parent+".").Replace(isChild)
	}
	var st statement
	family := "(s.parent = '' OR NOT EXISTS (SELECT FROM threadls.readable p WHERE " + childOf("s", "p") + "))"
	if parent != nil {
		family = fmt.Sprintf("s.parent = %s AND s.parent <> '' AND %s", st.arg(parent.ID), st.where("s", Filter{User: parent.User, Machine: parent.Machine}))
	}
	query := fmt.Sprintf("SELECT %s, (SELECT count(*) FROM threadls.readable c WHERE %s) FROM threadls.readable s WHERE %s AND %s AND %s %s LIMIT %s",
		sessionColumns, childOf("c", "s"), family, st.where("s", f), st.beyond("<", after), newestFirst, st.arg(limit))
	return collect(ctx, a, query, st, func(row pgx.CollectableRow) (l Listed, err error) {
		err = l.scan(row, &l.Subagents)
		return l, err
	})
}

// Find returns the newest sessions that pass a filter, subagents too.
func (a *Archive) Find(ctx context.Context, f Filter, limit int) ([]Session, error) {
	var st statement
	query := fmt.Sprintf("SELECT %s FROM threadls.readable s WHERE %s %s LIMIT %s", sessionColumns, st.where("s", f), newestFirst, st.arg(limit))
	return collect(ctx, a, query, st, func(row pgx.CollectableRow) (s Session, err error) {
		err = s.scan(row)
		return s, err
	})
}

// A Spender is a session with the entries of its model calls.
type Spender struct {
	Session
	Calls []byte
}

// Spending returns the sessions that pass a filter, the least recently active first.
func (a *Archive) Spending(ctx context.Context, f Filter) ([]Spender, error) {
	var st statement
	query := fmt.Sprintf(`SELECT %s, (SELECT string_agg(calls, '' ORDER BY seq) FROM threadls.spending WHERE session = s.key)
		FROM threadls.readable s WHERE %s ORDER BY s.updated_at, s.key`, sessionColumns, st.where("s", f))
	return collect(ctx, a, query, st, func(row pgx.CollectableRow) (s Spender, err error) {
		err = s.scan(row, &s.Calls)
		return s, err
	})
}

func collect[T any](ctx context.Context, a *Archive, query string, st statement, read pgx.RowToFunc[T]) (all []T, err error) {
	err = a.do(ctx, func(ctx context.Context) (err error) {
		rows, _ := a.conn.Query(ctx, query, st.args...) // The rows have the error.
		all, err = pgx.CollectRows(rows, read)
		return err
	})
	return all, err
}

// Read passes use a session and its events as they are at one moment, whatever is pushed meanwhile.
func (a *Archive) Read(ctx context.Context, key int64, use func(Session, iter.Seq2[transcript.Event, error]) error) error {
	var tx pgx.Tx
	err := a.do(ctx, func(ctx context.Context) (err error) {
		tx, err = a.conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
		return err
	})
	if err != nil {
		return err
	}
	defer func() { _ = a.do(ctx, tx.Rollback) }() // Nothing was written.
	found, err := a.Find(ctx, Filter{Key: key}, 1)
	if len(found) == 0 {
		return cmp.Or(err, fault.New(fault.NotFound, "the session has just been removed from the archive"))
	}
	return use(found[0], func(yield func(transcript.Event, error) bool) {
		for after := int64(0); ; {
			const query = "SELECT seq, event FROM threadls.events WHERE session = $1 AND seq > $2 ORDER BY seq LIMIT 200"
			page, err := collect(ctx, a, query, statement{[]any{key, after}}, func(row pgx.CollectableRow) (transcript.Event, error) {
				var encoded []byte
				err := row.Scan(&after, &encoded)
				e := jsonx.Peek[transcript.Event](encoded)
				e.Seq = after
				return e, err
			})
			if err != nil {
				yield(transcript.Event{}, err)
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if len(page) == 0 {
				return
			}
		}
	})
}
