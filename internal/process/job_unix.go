//go:build unix

package process

import "golang.org/x/sys/unix"

// followsInJob reports whether an interactive shell has put us in the process group of an earlier command, as it does in a pipeline.
func followsInJob() bool {
	parents, err := unix.Getpgid(unix.Getppid())
	return err == nil && unix.Getpgrp() != parents && unix.Getpgrp() != unix.Getpid()
}
