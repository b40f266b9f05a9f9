package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/version"
)

const (
	runFolder  = "daemon" // Private, whatever the mode of the store's own folder.
	socketName = "socket"
	lockName   = "lock"
	holderName = "holder.json" // Apart from the lock, which Windows lets nobody else read.
)

// LogFile returns the path of the daemon's log.
func LogFile(store string) string { return filepath.Join(store, runFolder, "log") }

// A Holder is the process that holds a store's lock.
type Holder struct {
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Version string `json:"version"`
}

func (h Holder) String() string {
	return fmt.Sprintf("threadls %s, process %d on %s", h.Version, h.PID, h.Host)
}

// Self describes this process.
func Self() Holder {
	host, _ := os.Hostname()
	return Holder{host, os.Getpid(), version.Current}
}

// ErrHeld is from Lock: the store has a daemon.
var ErrHeld = errors.New("the store already has a daemon")

// Lock makes this process the store's one writer, until it calls unlock or dies.
func Lock(store string) (unlock func(), err error) {
	dir := filepath.Join(store, runFolder)
	if err := os.MkdirAll(store, 0o700); err != nil {
		return nil, err
	}
	if err := safefile.Mkdir(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR|safefile.NoFollow))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrHeld
	}
	// On a full disk this fails, and the daemon is needed all the more, to delete sessions.
	_ = safefile.Write(filepath.Join(dir, holderName), jsonx.MustMarshal(Self()))
	return func() { _ = lock.Unlock() }, nil
}

// HolderOf returns who holds the store's lock, if anyone does.
func HolderOf(store string) (holder Holder, held bool) {
	lock := flock.New(filepath.Join(store, runFolder, lockName), flock.SetFlag(os.O_RDONLY|safefile.NoFollow))
	if free, err := lock.TryRLock(); err != nil || free {
		_ = lock.Unlock()
		return holder, false
	}
	data, _ := safefile.Read(filepath.Join(store, runFolder, holderName))
	return jsonx.Peek[Holder](data), true
}

// Listen opens the store's socket. The caller must hold the lock.
func Listen(store string) (listener *net.UnixListener, err error) {
	err = withAddress(store, func(address *net.UnixAddr) error {
		if err := os.Remove(address.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if listener, err = net.ListenUnix("unix", address); err != nil {
			return err
		}
		listener.SetUnlinkOnClose(false) // By then the name may be another daemon's.
		return os.Chmod(address.Name, 0o600)
	})
	return listener, err
}

// Dial connects to the store's daemon.
func Dial(store string) (conn *net.UnixConn, err error) {
	err = withAddress(store, func(address *net.UnixAddr) error {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	return conn, err
}

// withAddress passes use an address of the socket. The socket lives in the
// store, where no logout removes it. If that path is too long for an address,
// it is reached through a link that lasts only for the call.
func withAddress(store string, use func(*net.UnixAddr) error) error {
	const longestAddress = 100
	dir := filepath.Join(store, runFolder)
	if err := safefile.CheckDir(dir); err != nil {
		return err
	}
	if err := checkOwner(dir); err != nil {
		return err
	}
	if len(dir)+len(socketName) >= longestAddress {
		parent := os.TempDir()
		if len(parent) > longestAddress/2+10 {
			parent = "/tmp"
		}
		temp, err := os.MkdirTemp(parent, "threadls")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temp)
		if err := os.Symlink(dir, filepath.Join(temp, "d")); err != nil {
			return err
		}
		dir = filepath.Join(temp, "d")
	}
	return use(&net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
}
