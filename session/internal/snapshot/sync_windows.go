package snapshot

import "os"

func flush(f *os.File) error { return f.Sync() }

func syncFileSystem(string) bool { return false }
