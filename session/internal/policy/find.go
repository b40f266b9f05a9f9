package policy

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/threadls/threadls/session/internal/shell"
)

// The parts of find's expression that only test or print, by how many words follow them.
var (
	findFlags = strings.Fields("( ) ! -not -o -or -a -and -prune -print -print0 -ls -empty -executable -readable -quit -depth -xdev -true -false")
	findTests = strings.Fields("-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth -size -mtime -mmin -perm -newer -printf")
	findRuns  = strings.Fields("-exec -execdir -ok -okdir")
)

// A verdict is what a part of find's expression may come to for a file.
type verdict struct{ yes, no, acts bool }

type findTest func(entry) verdict

func always(v verdict) findTest { return func(entry) verdict { return v } }

// A finder parses find's expression.
type finder struct {
	use
	args    []string
	hasAct  bool
	follows bool
}

func findUse(args []string) use {
	f := finder{use: use{harmless: true, showsNames: true, sweep: new(sweep)}, args: args}
	for len(f.args) > 0 && slices.Contains([]string{"-L", "-H", "-P", "-E"}, f.args[0]) {
		f.follows, f.args = f.follows || f.args[0] == "-L", f.args[1:]
	}
	for len(f.args) > 0 && !isOption(f.args[0]) && f.args[0] != "(" && f.args[0] != "!" {
		f.paths, f.args = append(f.paths, f.args[0]), f.args[1:]
	}
	f.sweep.roots = orHere(slices.Clone(f.paths))
	test := f.either()
	if len(f.args) > 0 {
		return unknownSearch(args)
	}
	f.harmless = f.harmless && !f.follows
	// What it finds may be a link, which the next program follows.
	f.sweep.follows, f.sweep.opensLinks = f.follows, true
	f.sweep.skips = func(e entry) bool {
		e.isLink = e.isLink && !f.follows
		v := test(e)
		return !e.isDir && !v.acts && (f.hasAct || !v.yes)
	}
	return f.use
}

func (f *finder) take(words ...string) bool {
	ok := len(f.args) > 0 && slices.Contains(words, f.args[0])
	if ok {
		f.args = f.args[1:]
	}
	return ok
}

func not(test findTest) findTest {
	return func(e entry) verdict {
		v := test(e)
		return verdict{v.no, v.yes, v.acts}
	}
}

func and(first, second findTest) findTest {
	return func(e entry) verdict {
		a := first(e)
		if !a.yes {
			return a
		}
		b := second(e)
		return verdict{b.yes, a.no || b.no, a.acts || b.acts}
	}
}

func (f *finder) either() findTest {
	test := f.all()
	for f.take("-o", "-or") {
		test = not(and(not(test), not(f.all())))
	}
	return test
}

func (f *finder) all() findTest {
	test := always(verdict{yes: true})
	for len(f.args) > 0 && !slices.Contains([]string{"-o", "-or", ")"}, f.args[0]) {
		if !f.take("-a", "-and") {
			test = and(test, f.one())
		}
	}
	return test
}

func (f *finder) one() findTest {
	maybe := verdict{yes: true, no: true}
	if len(f.args) == 0 {
		return always(maybe)
	}
	name := f.args[0]
	switch f.args = f.args[1:]; {
	case name == "!" || name == "-not":
		return not(f.one())
	case name == "(":
		defer f.take(")")
		return f.either()
	case slices.Contains(findTests, name) && len(f.args) > 0:
		value := f.args[0]
		f.args = f.args[1:]
		return f.test(name, value)
	case slices.Contains(findRuns, name):
		end := len(execWords(f.args))
		f.paths, f.harmless = append(f.paths, f.args[:end]...), false
		f.showsNames = f.showsNames && end > 0 && leavesUnread(f.args[0])
		f.args = f.args[min(end+1, len(f.args)):]
	case name == "-delete":
		f.harmless, f.showsNames = false, false
	case name == "-print" || name == "-print0" || name == "-ls":
	case slices.Contains(findFlags, name):
		return always(maybe)
	default: // Such as -fprint, or the value of a test that is not known.
		f.paths, f.harmless, f.follows = append(f.paths, name), false, f.follows || name == "-follow"
		maybe.acts = true
		return always(maybe)
	}
	f.hasAct, maybe.acts = true, true
	return always(maybe)
}

// execWords returns the command that follows -exec.
func execWords(args []string) []string {
	if end := slices.IndexFunc(args, func(arg string) bool { return arg == ";" || arg == "+" }); end >= 0 {
		return args[:end]
	}
	return args
}

func (f *finder) test(name, value string) findTest {
	var mode pattern.Mode
	if strings.HasPrefix(name, "-i") {
		mode = pattern.NoGlobCase
	}
	certain := func(test func(entry) bool) findTest {
		return func(e entry) verdict {
			ok := test(e)
			return verdict{yes: ok, no: !ok}
		}
	}
	switch fits := fnmatch(value, mode); {
	case !shell.Known(value):
	case name == "-name" || name == "-iname":
		return certain(func(e entry) bool { return fits(e.name) })
	case name == "-path" || name == "-ipath" || name == "-wholename":
		return certain(func(e entry) bool { return fits(e.shown()) })
	case name == "-type" && (value == "f" || value == "d"):
		return certain(func(e entry) bool { return !e.isLink && e.isDir == (value == "d") })
	case name == "-maxdepth":
		f.sweep.depth, _ = strconv.Atoi(value)
	case name == "-newer":
		f.paths = append(f.paths, value)
	case name == "-printf":
		f.hasAct = true
		return always(verdict{yes: true, acts: true})
	}
	return always(verdict{yes: true, no: true})
}
