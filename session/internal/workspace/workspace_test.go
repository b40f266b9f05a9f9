package workspace

import (
	"context"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/session/internal/chore"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/snapshot"
)

func TestASecondCheckpointWaitsForAnotherSessionButNotBeyondAStop(t *testing.T) {
	for _, c := range []struct {
		name                string
		held, timeout, stop time.Duration
		want                string
	}{
		{"another session reviews for minutes", 5 * time.Minute, 0, time.Hour, "5m0s: <nil>"},
		{"it never lets go", time.Hour, 0, time.Hour, "10m10s: it took longer than 10s"},
		{"the user has set a timeout", time.Hour, time.Minute, time.Hour, "1m10s: it took longer than 10s"},
		{"the daemon stops", time.Hour, 0, time.Minute, "1m10s: it took longer than 10s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			chores := chore.NewGroup()
			f := Open(t.TempDir(), "owner", nil, chores).Folder(setup.Setup{Env: environ.Env{"PATH=" + os.Getenv("PATH")}})
			f.Config.Checkpoints.Timeout.Duration = c.timeout
			other := make(chan error)
			go func() {
				other <- f.WithVault(context.Background(), time.Hour, func(*snapshot.Vault) error {
					time.Sleep(c.held)
					return nil
				})
			}()
			synctest.Wait()
			defer time.AfterFunc(c.stop, chores.Stop).Stop()
			began := time.Now()
			err := f.awaitVault(context.Background(), 10*time.Second, func(*snapshot.Vault) error { return nil })
			if got := fmt.Sprintf("%v: %v", time.Since(began), err); got != c.want {
				t.Errorf("if %s, it ends after %s, want %s", c.name, got, c.want)
			}
			if err := <-other; err != nil {
				t.Error(err)
			}
		})
	}
}
