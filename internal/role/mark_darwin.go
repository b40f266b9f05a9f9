package role

// macOS hands down nothing that another process can read and that cannot be dropped.

// Mark has nothing to do.
func Mark(string) error { return nil }

func markReader(string) func(pid int) (bool, error) {
	return func(int) (bool, error) { return false, nil }
}
