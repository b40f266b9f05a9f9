package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"
)

// ArchivePassword is that of every role, for a test to look for where it must not be.
const ArchivePassword = "pass-of-the-archive"

// Postgres is a real server, whose superuser is admin.
type Postgres struct {
	world  *World
	port   int
	server *exec.Cmd
}

// StartPostgres returns a running server, which ends with the test.
func StartPostgres(t testing.TB) *Postgres {
	p := &Postgres{world: NewWorld(t)}
	w := p.world
	w.Write("~/password", ArchivePassword)
	setUp := p.command("initdb", "-D", w.Path("~/data"), "-U", "admin", "--pwfile", w.Path("~/password"), "-A", "scram-sha-256", "--no-sync", "-c", "scram_iterations=1")
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	p.port = free.Addr().(*net.TCPAddr).Port
	w.must(free.Close())
	t.Cleanup(p.Kill)
	p.Start()
	return p
}

// command runs as another user than root, whom PostgreSQL refuses, and takes all its children with it.
func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := p.world.Command(Need(p.world.T, program), args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}},
	}
	return cmd
}

const nobody = 65534

// Start starts a server that was killed, and returns once it has recovered.
func (p *Postgres) Start() {
	w := p.world
	p.server = p.command("postgres", "-D", w.Path("~/data"), "-p", fmt.Sprint(p.port), "-h", "127.0.0.1", "-k", "", "-c", "fsync=off", "-c", "dynamic_shared_memory_type=mmap")
	w.must(p.server.Start())
	w.Eventually("PostgreSQL answers", func() bool {
		conn, err := pgx.Connect(w.T.Context(), p.URL("admin"))
		return err == nil && conn.Close(w.T.Context()) == nil
	})
}

// Kill is kill -9 for all of the server's processes.
func (p *Postgres) Kill() {
	if p.server != nil {
		_ = p.server.Process.Kill()
		_ = p.server.Wait()
		p.server = nil
	}
}

// Freeze has the server take connections, and answer none.
func (p *Postgres) Freeze() { p.world.Signal(p.server.Process.Pid, syscall.SIGSTOP) }

// URL returns the one with which a role logs in.
func (p *Postgres) URL(role string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/postgres?sslmode=disable", role, ArchivePassword, p.port)
}

// AddRole makes one that can log in, and has no rights.
func (p *Postgres) AddRole(name string) {
	p.As("admin").Do(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, ArchivePassword))
}

// SQL is a connection that a person has made with a client of their own.
type SQL struct {
	t    testing.TB
	conn *pgx.Conn
}

// As logs in as a role.
func (p *Postgres) As(role string) SQL {
	t := p.world.T
	conn, err := pgx.Connect(t.Context(), p.URL(role))
	p.world.must(err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return SQL{t, conn}
}

// Try runs statements, and returns how many rows the last has given or changed.
func (s SQL) Try(statements string) (rows int64, err error) {
	tag, err := s.conn.Exec(s.t.Context(), statements)
	return tag.RowsAffected(), err
}

// Do is Try for statements that must succeed.
func (s SQL) Do(statements string) (rows int64) {
	s.t.Helper()
	rows, err := s.Try(statements)
	if err != nil {
		s.t.Fatalf("%s: %v", statements, err)
	}
	return rows
}

// Join returns a new machine of a role's, whose workspace is a clone of example.com/acme/garden. It names no project yet.
func (p *Postgres) Join(role, machine string) *World { return p.JoinIn(p.world.T, role, machine) }

// JoinIn is [Postgres.Join] for a subtest.
func (p *Postgres) JoinIn(t testing.TB, role, machine string) *World {
	w := NewWorld(t)
	w.Git("remote", "add", "origin", "git@example.com:acme/garden.git")
	cloned := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) // Before any history that a test writes.
	w.must(os.Chtimes(w.Path(".git/info"), cloned, cloned))
	w.Env = w.Env.With("ARCHIVE_URL", p.URL(role))
	w.Configure(fmt.Sprintf("archive.url_env = \"ARCHIVE_URL\"\narchive.machine = %q", machine))
	return w
}
