//go:build !linux

package snapshot

func syncFileSystem(string) bool { return false }
