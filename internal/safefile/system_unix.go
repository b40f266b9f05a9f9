//go:build unix

package safefile

import "syscall"

// NoFollow is the flag of [os.OpenFile] that refuses a symbolic link.
const NoFollow = syscall.O_NOFOLLOW

func isBusy(error) bool { return false }
