package review

import (
	"cmp"

	"github.com/threadls/threadls/session/internal/snapshot"
)

// A step is what one span did to a file, and how the file stood until then.
type step struct {
	from, to     snapshot.Entry
	base, tip    snapshot.Entry
	mixed, users bool
}

// rebase moves what was done to a file between two spans into its base.
func (r *Review) rebase(f *File, between snapshot.Entry) error {
	if between == f.tip {
		return nil
	}
	if err := r.judge(f, between); err != nil {
		return err
	}
	f.mixed = f.Conflicts()
	var err error
	f.base, err = r.without(f, anyHunk)
	return err
}

// judgeStanding is judge, less the last steps if a version has taken those back
// whole. What they had overwritten would otherwise pass for someone else's work.
func (r *Review) judgeStanding(f *File, version snapshot.Entry) error {
	if err := r.judge(f, version); err != nil || f.now == f.tip {
		return err
	}
	n, err := r.standing(f, version)
	if err != nil || n == len(f.steps) {
		return err
	}
	gone := f.steps[n]
	shorter := &File{Path: f.Path, first: f.first, steps: f.steps[:n], base: gone.base, tip: gone.tip, mixed: gone.mixed, Users: gone.users}
	if err := r.judgeStanding(shorter, version); err != nil {
		return err
	}
	// Where it makes no difference, the hunks of those steps stay, as reverted.
	long, longErr := r.without(f, anyHunk)
	short, shortErr := r.without(shorter, anyHunk)
	if long != short || f.has(Conflict) || shorter.has(Conflict) {
		*f = *shorter
	}
	return cmp.Or(longErr, shortErr)
}

// standing returns how many of a file's steps come before some that a version has taken back whole, or else all.
func (r *Review) standing(f *File, version snapshot.Entry) (int, error) {
	for n := len(f.steps) - 1; n > 0; n-- {
		rest := &File{Path: f.Path, base: f.steps[n].from, tip: f.steps[n].from}
		for _, s := range f.steps[n:] {
			if err := r.rebase(rest, s.from); err != nil {
				return 0, err
			}
			rest.tip = s.to
		}
		if err := r.judge(rest, version); err != nil {
			return 0, err
		} else if rest.mixed || rest.has(Present) {
			break
		} else if rest.has(Reverted) && !rest.has(Conflict) {
			return n, nil
		}
	}
	return len(f.steps), nil
}

func anyHunk(*Hunk) bool { return true }
