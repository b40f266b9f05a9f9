package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

var grepOptions = grammar{
	flags: `-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 -E -F -G -P -i -v -w -x -c -l -L -o -q -s -b -H -h -n -T -Z -z -a -I -U -r -R -S
		--extended-regexp --fixed-strings --basic-regexp --perl-regexp --ignore-case --invert-match --word-regexp --line-regexp --count
		--color --colour --files-with-matches --files-without-match --only-matching --quiet --silent --no-messages --byte-offset --with-filename
		--no-filename --line-number --null --null-data --text --recursive --dereference-recursive --line-buffered --no-group-separator
		--no-ignore-case --initial-tab --binary --version -V`,
	numbers: "-A -B -C -m --after-context --before-context --context --max-count",
	values:  "-e -f -d --regexp --file --directories --include --exclude --exclude-dir --binary-files --group-separator --label",
}

// searchUse separates a search's pattern from its paths, and returns those that it searches.
func searchUse(options []option, operands []string) (u use, roots []string) {
	hasPattern := false
	for _, o := range options {
		switch o.name {
		case "-e", "--regexp", "--files", "--type-list":
			hasPattern = true
		case "-f", "--file":
			hasPattern, u.paths = true, append(u.paths, o.value)
		case "--ignore-file":
			u.paths = append(u.paths, o.value)
		}
	}
	if !hasPattern && len(operands) > 0 {
		operands = operands[1:]
	}
	u.harmless, u.paths = true, append(u.paths, operands...)
	return u, operands
}

// unknownSearch is for a search with options that are not understood.
func unknownSearch(args []string) use {
	return use{paths: args, sweep: &sweep{roots: append(operands(args), "."), follows: true}}
}

// grepUse minds that in Claude Code grep is ugrep, which without -r still opens the
// files directly in a folder, and takes -3 for a depth.
func grepUse(args []string, ugrep bool) use {
	options, operands, ok := grepOptions.parse(args)
	if !ok {
		return unknownSearch(args)
	}
	u, roots := searchUse(options, operands)
	s := &sweep{roots: orHere(roots)}
	type filter struct {
		fits    func(string) bool
		include bool
	}
	var files, folders []filter
	for _, o := range options {
		switch o.name {
		case "-R", "-S", "--dereference-recursive":
			u.sweep, u.harmless, s.follows = s, false, true
		case "-r", "--recursive", "-d", "--directories":
			if o.value != "skip" && o.value != "read" {
				u.sweep = s
			}
		case "--include", "--exclude":
			f := filter{fnmatch(o.value, 0), o.name == "--include"}
			if strings.IndexAny(o.value, "!^") == 0 || f.include && strings.Contains(o.value, "/") { // Greps differ on these.
				f = filter{fnmatch("*", 0), true}
			}
			files = append(files, f)
		case "--exclude-dir":
			folders = append(folders, filter{fits: fnmatch(strings.TrimRight(o.value, "/"), 0)})
		default:
			if ugrep && strings.Trim(o.name, "-0123456789") == "" {
				u.sweep = s
			}
		}
	}
	if ugrep && u.sweep == nil {
		u.sweep, s.roots, s.depth = s, roots, 1
	}
	s.skips = func(e entry) bool {
		filters := files
		if e.isDir {
			filters = folders
		}
		for _, f := range slices.Backward(filters) {
			if f.fits(e.name) {
				return !f.include
			}
		}
		return len(filters) > 0 && filters[0].include
	}
	return u
}

// rgOptions leaves out those that run a program, or that read the paths from a file.
var rgOptions = grammar{
	flags: `-s -F -i -v -x -U -P -S -a -w -L -. -u -b -h -n -N -0 -o -p -q -H -I -c -l -V --case-sensitive --crlf --fixed-strings --ignore-case
		--invert-match --line-regexp --mmap --no-mmap --multiline --multiline-dotall --no-unicode --null-data --pcre2 --smart-case --stop-on-nonmatch
		--text --word-regexp --binary --follow --no-follow --glob-case-insensitive --hidden --no-hidden --no-ignore --no-ignore-dot --no-ignore-exclude
		--no-ignore-files --no-ignore-global --no-ignore-parent --no-ignore-vcs --no-require-git --one-file-system --unrestricted --block-buffered
		--byte-offset --column --no-column --heading --no-heading --help --include-zero --line-buffered --line-number --no-line-number --max-columns-preview
		--null --only-matching --passthru --pretty --quiet --trim --vimgrep --with-filename --no-filename --sort-files --count --count-matches
		--files-with-matches --files-without-match --json --no-ignore-messages --no-messages --stats --files --no-config --type-list --version`,
	numbers: "-A -B -C -m -M -j -d --after-context --before-context --context --max-count --max-columns --threads --max-depth --maxdepth",
	values: `-e -f -E -g -t -T -r --regexp --file --encoding --engine --glob --iglob --ignore-file --max-filesize --type --type-not --type-add --color --colors
		--context-separator --field-context-separator --field-match-separator --path-separator --replace --sort --sortr`,
}

// rgTypes has the files of the usual types. Any other type may hold any file.
var rgTypes = map[string]string{
	"go": "*.go", "rust": "*.rs", "py": "*.{py,pyi}", "python": "*.{py,pyi}", "js": "*.{js,jsx,cjs,mjs,vue}", "ts": "*.{ts,tsx,cts,mts}",
	"java": "*.{java,jsp,jspx,properties}", "md": "*.{md*,markdown,mkd,mkdn}", "css": "*.{css,scss}", "yaml": "*.{yaml,yml}",
}

func (p Policy) rgUse(args []string) use {
	options, operands, ok := rgOptions.parse(args)
	if !ok {
		return unknownSearch(args)
	}
	u, roots := searchUse(options, operands)
	configured, _, ok := rgOptions.parse(p.rgConfig())
	if !ok { // It is the user's own, so only its reach matters.
		configured = []option{{name: "--follow"}, {name: "--hidden"}, {name: "--no-ignore"}}
	}
	u.sweep = ripgrep(slices.Concat(configured, options))
	u.sweep.roots, u.sweep.unlessPiped = orHere(roots), len(roots) == 0
	for _, o := range options {
		switch o.name {
		case "-L", "--follow":
			u.harmless = false
		case "-f", "--file": // The pipe may bring its patterns.
			u.sweep.unlessPiped = false
		case "--files", "--type-list", "--version", "--help":
			u.showsNames, u.sweep.unlessPiped = true, false
		}
	}
	return u
}

func (p Policy) rgConfig() (args []string) {
	for line := range strings.Lines(readSmall(p.Env.Get("RIPGREP_CONFIG_PATH"))) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			args = append(args, line)
		}
	}
	return args
}

// ripgrep returns the files that rg would open. Its globs outrank the ignore
// files, those the types, and whatever picks a file outranks its being hidden.
func ripgrep(options []option) *sweep {
	s := &sweep{ignores: true}
	var globs, late []ignoreRule // rg applies --iglob after all of --glob.
	var types []namePattern
	hidden, picks, unrestricted := false, false, 0
	anyCase := slices.ContainsFunc(options, func(o option) bool { return o.name == "--glob-case-insensitive" })
	for _, o := range options {
		switch o.name {
		case "-L", "--follow":
			s.follows = true
		case "-.", "--hidden":
			hidden = true
		case "-u", "--unrestricted":
			unrestricted++
			s.ignores, hidden = false, hidden || unrestricted > 1
		case "--no-ignore", "--no-ignore-dot", "--no-ignore-exclude", "--no-ignore-parent", "--no-ignore-vcs":
			s.ignores = false
		case "--ignore-file", "--type-add": // Either may pick any file.
			s.ignores, hidden, types = false, true, append(types, lastElement("*"))
		case "-d", "--max-depth", "--maxdepth":
			s.depth, _ = strconv.Atoi(o.value)
		case "-t", "--type":
			types = append(types, lastElement(cmp.Or(rgTypes[o.value], "*")))
		case "-g", "--glob", "--iglob":
			if rule, ok := parseIgnoreRule(o.value); ok {
				if rule.anyCase = anyCase || o.name == "--iglob"; !rule.negated { // Where it starts from depends on how the path was spelled.
					picks, rule.pattern = true, "**/"+rule.pattern
				}
				if o.name == "--iglob" {
					late = append(late, rule)
				} else {
					globs = append(globs, rule)
				}
			}
		}
	}
	globs = append(globs, late...)
	s.skips = func(e entry) bool {
		if rule, ok := lastMatch(globs, strings.TrimPrefix(e.shown(), "./"), e); ok {
			return rule.negated
		} else if picks && !e.isDir {
			return true
		}
		ignored, picked := e.ignored()
		if !ignored && !e.isDir && len(types) > 0 {
			return !slices.ContainsFunc(types, func(t namePattern) bool { return t.fits(e.name) })
		}
		return ignored || !picked && !hidden && e.hidden()
	}
	return s
}

// toolSweep returns the files whose content one of the agent's own tools would search, if any.
func (p Policy) toolSweep(call transcript.ToolStarted) *sweep {
	if call.Kind != transcript.KindSearch || call.Command != "" || p.SearchObeys {
		return nil
	}
	s := new(sweep) // A tool that is not known may open everything.
	args := tape.Parse(call.Input)
	switch strings.ToLower(call.Name) {
	case "glob", "ls", "find", "list", "list_dir", "list_files", "list_directory":
		return nil
	case "grep": // Claude Code, Pi and OpenCode all run rg --hidden.
		options := []option{{name: "--hidden"}, {"-g", "!.git"}}
		globs := []string{args.Get("glob").Or(args.Get("include")).Str()}
		if call.Name == "Grep" {
			globs = splitGlobs(globs[0])
			if kind := args.Get("type").Str(); kind != "" {
				options = append(options, option{"-t", kind})
			}
		}
		for _, glob := range globs {
			options = append(options, option{"-g", strings.TrimPrefix(glob, "./")})
		}
		s = ripgrep(options)
	}
	for _, l := range call.Locations {
		s.roots = append(s.roots, p.absolute("", l.Path))
	}
	s.roots = orHere(s.roots)
	return s
}

// splitGlobs splits as Claude Code does: at spaces, and at the commas of a part with no braces.
func splitGlobs(list string) (globs []string) {
	for part := range strings.FieldsSeq(list) {
		if strings.Contains(part, "{") && strings.Contains(part, "}") {
			globs = append(globs, part)
		} else {
			globs = append(globs, strings.Split(part, ",")...)
		}
	}
	return globs
}
