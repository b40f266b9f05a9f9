//go:build unix

package term

import "golang.org/x/sys/unix"

// hideControlEcho keeps the terminal from showing ^C, and the marks around a paste.
func hideControlEcho(fd int) (restore func(), ok bool) {
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return nil, false
	}
	quiet := *before
	quiet.Lflag &^= unix.ECHOCTL
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, before) }, unix.IoctlSetTermios(fd, setTermios, &quiet) == nil
}
