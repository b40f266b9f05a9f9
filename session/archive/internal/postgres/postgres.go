// Package postgres is the archive's tables: connecting, migrating, and each query.
//
// It must not know of the store or the configuration. No error of it holds the URL.
package postgres

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	connectPatience = 5 * time.Second
	// patience is how long either side waits for the other in the middle of some work.
	patience = time.Minute
)

// An Archive is one connection. It is not safe for concurrent use.
type Archive struct {
	User string // The role that has logged in.

	conn *pgx.Conn
}

// ErrURL reports a URL that cannot be read. The cause is left out, since it would quote the URL.
var ErrURL = errors.New("it is not a PostgreSQL URL, such as postgres://USER:PASSWORD@HOST/DATABASE, or it names a file that cannot be read. In a password, write @ as %40 and / as %2F")

// Connect opens an archive whose schema is this release's. With setUp, it makes or migrates that if need be.
func Connect(ctx context.Context, url string, setUp bool) (*Archive, error) {
	config, err := pgx.ParseConfig(strings.TrimSpace(url))
	// With a character that is not escaped, part of the password is taken for the host or the database, which errors quote.
	if err != nil || strings.Contains(config.Host, "@") || strings.Contains(config.Database, "@") && !strings.Contains(url, "%40") && strings.Contains(url, "://") {
		return nil, ErrURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectPatience)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "threadls")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // A pooler keeps no named statement.
	conn, err := pgx.ConnectConfig(ctx, config)
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return nil, explained(ctx, failure.Unwrap())
	} else if err != nil {
		return nil, explained(ctx, err)
	}
	a := &Archive{conn: conn}
	if err := a.do(ctx, func(ctx context.Context) error { return a.checkSchema(ctx, setUp) }); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close ends the connection.
func (a *Archive) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = a.conn.Close(ctx) // The server takes back what was not committed.
}

// do runs some queries, but not for ever.
func (a *Archive) do(ctx context.Context, work func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return explained(ctx, work(limited))
}

// change is [Archive.do] in a transaction, which holds a lock of a name. A client that vanishes does not keep that.
func (a *Archive) change(ctx context.Context, lock string, work func(context.Context, pgx.Tx) error) error {
	return a.do(ctx, func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, a.conn, func(tx pgx.Tx) error {
			const begin = "SELECT set_config('idle_in_transaction_session_timeout', $1, true), pg_advisory_xact_lock(hashtextextended('threadls ' || $2, 0))"
			if _, err := tx.Exec(ctx, begin, fmt.Sprint(patience.Milliseconds()/2), lock); err != nil {
				return err
			}
			return work(ctx, tx)
		})
	})
}

// explained gives a failure the code and the words that the user gets.
func explained(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil || fault.CodeOf(err) != "":
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && (strings.HasPrefix(refusal.Code, "28") || refusal.Code == "42501"):
		return fault.New(fault.Denied, "the archive refuses: %s", text.Line(refusal.Message, 300))
	case refused:
		return fault.New(fault.ArchiveFailed, "the archive has failed: %s", text.Line(refusal.Message, 300))
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.ArchiveFailed, "the archive does not answer")
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // There is a line for each address, with and without TLS.
	return fault.New(fault.ArchiveFailed, "cannot reach the archive: %s", text.Line(cause, 300))
}

// querier is a connection or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// version returns how many migrations the archive has had.
func (a *Archive) version(ctx context.Context, db querier) (version int, err error) {
	var isAdmitted, isMade bool
	const look = `SELECT session_user, coalesce(has_schema_privilege(to_regnamespace('threadls'), 'USAGE'), true),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = 'threadls' AND tablename = 'version')`
	if err = db.QueryRow(ctx, look).Scan(&a.User, &isAdmitted, &isMade); err == nil && !isAdmitted {
		return 0, fault.New(fault.Denied, "the role %s has no access to the archive; its owner gives that with: GRANT USAGE ON SCHEMA threadls TO %s",
			a.User, pgx.Identifier{a.User}.Sanitize())
	} else if err == nil && isMade {
		err = db.QueryRow(ctx, "SELECT max(number) FROM threadls.version").Scan(&version)
	}
	return version, err
}

func (a *Archive) checkSchema(ctx context.Context, setUp bool) error {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // The pattern is valid.
	version, err := a.version(ctx, a.conn)
	if err == nil && version < len(files) && setUp {
		err = a.change(ctx, "schema", func(ctx context.Context, tx pgx.Tx) (err error) {
			version, err = a.migrate(ctx, tx, files)
			return err
		})
	}
	switch {
	case fault.CodeOf(err) == fault.Denied && setUp && !strings.Contains(err.Error(), "GRANT"):
		return fault.New(fault.Denied, "%w. The database's owner sets the archive up, and upgrades it, by running `threadls archive status`", err)
	case err != nil:
		return err
	case version > len(files):
		return fault.New(fault.Unsupported, "the archive has schema version %d, and this threadls knows only up to %d; upgrade threadls", version, len(files))
	case version == 0:
		return fault.New(fault.NotFound, "the archive is not set up yet; `threadls archive status` does that, as does the first push")
	case version < len(files):
		return fault.New(fault.Unsupported, "the archive has schema version %d, and this threadls needs %d; its owner upgrades it by running `threadls archive status`", version, len(files))
	}
	return nil
}

// migrate asks for the version again, since another machine may have had the lock first.
func (a *Archive) migrate(ctx context.Context, tx pgx.Tx, files []string) (version int, err error) {
	if version, err = a.version(ctx, tx); err == nil && version == 0 {
		_, err = tx.Exec(ctx, `DO $$ BEGIN IF to_regnamespace('threadls') IS NULL THEN CREATE SCHEMA threadls; END IF; END $$;
			CREATE TABLE threadls.version (number int PRIMARY KEY); GRANT SELECT ON threadls.version TO PUBLIC`)
	}
	for ; err == nil && version < len(files); version++ {
		script, _ := migrations.ReadFile(files[version]) // It is embedded.
		_, err = tx.Exec(ctx, fmt.Sprintf("%s; INSERT INTO threadls.version VALUES (%d)", script, version+1))
	}
	return version, err
}

// storable returns a text as PostgreSQL takes it.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}
