//go:build unix

package integration

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/config"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/version"
)

// Each folder of testdata/releases has what one release promised and stored. None is ever changed.

var release = flag.Bool("release", false, "record this version in testdata/releases")

const releases = "testdata/releases"

// record adds a file to this version's folder.
func record(t *testing.T, name string, content []byte) {
	dir := filepath.Join(releases, version.Current)
	check(t, os.MkdirAll(dir, 0o700))
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	check(t, err)
	_, err = f.Write(content)
	check(t, err)
	check(t, f.Close())
}

// eachRelease calls test with every release's file of a name.
func eachRelease(t *testing.T, name string, test func(t *testing.T, dir string, content []byte)) {
	dirs, _ := filepath.Glob(filepath.Join(releases, "*"))
	if len(dirs) == 0 {
		t.Fatal("no release is recorded")
	}
	for _, dir := range dirs {
		content, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir, content) })
	}
}

func missing(from, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return slices.Contains(from, line) })
}

func TestTheProtocolOnlyGrows(t *testing.T) {
	t.Parallel()
	now, err := os.ReadFile("../../docs/protocol.schema.json")
	check(t, err)
	if *release {
		record(t, "protocol.schema.json", now)
	}
	eachRelease(t, "protocol.schema.json", func(t *testing.T, _ string, then []byte) {
		equal(t, "what would break a client", breaks(then, now), nil)
	})
}

func TestEachKindOfBreakInTheProtocolIsFound(t *testing.T) {
	const schema = `{"$defs": {"A": {"type": "object", "properties": {"a": {"type": "string"}}, "required": []},
		"R": {"type": "object", "properties": {"r": {"type": "array", "items": {"type": "string", "examples": ["x"]}}}, "required": ["r"]}},
		"x-commands": {"c": {"argument": {"$ref": "#/$defs/A"}, "result": {"$ref": "#/$defs/R"}}}}`
	for _, change := range [][3]string{
		{`"c":`, `"d":`, "gone: c argument object"},
		{`"a": {"type": "string"}`, `"a": {"type": "integer"}`, "gone: c argument.a string"},
		{`["x"]`, `["y"]`, "gone: c result.r[] = x"},
		{`"required": ["r"]`, `"required": []`, "gone: c result.r is always there"},
		{`"required": []`, `"required": ["a"]`, "new: c argument.a is needed"},
	} {
		contains(t, change[1], strings.Join(breaks([]byte(schema), []byte(strings.Replace(schema, change[0], change[1], 1))), "\n"), change[2])
	}
	equal(t, "an addition", breaks([]byte(schema), []byte(strings.Replace(schema, `"a":`, `"b": {"type": "string"}, "a":`, 1))), nil)
}

type shape struct {
	Ref        string           `json:"$ref"`
	Type       string           `json:"type"`
	Format     string           `json:"format"`
	Encoding   string           `json:"contentEncoding"`
	Values     []string         `json:"examples"`
	Items      *shape           `json:"items"`
	Properties map[string]shape `json:"properties"`
	Required   []string         `json:"required"`
	Others     any              `json:"additionalProperties"`
}

// flatten returns what a schema promises to a client, and what it demands of one, a line each.
func flatten(schema []byte) (promises, demands []string) {
	type table map[string]map[string]shape
	s := jsonx.Peek[struct {
		Definitions   map[string]shape `json:"$defs"`
		Commands      table            `json:"x-commands"`
		Events        table            `json:"x-events"`
		Notifications table            `json:"x-notifications"`
	}](schema)
	var walk func(path string, n shape)
	walk = func(path string, n shape) {
		if n.Ref != "" {
			n = s.Definitions[filepath.Base(n.Ref)]
		}
		promises = append(promises, strings.TrimSpace(path+" "+n.Type+" "+n.Format+n.Encoding))
		for _, value := range n.Values {
			promises = append(promises, path+" = "+value)
		}
		for _, name := range n.Required {
			if strings.Contains(path, " argument") {
				demands = append(demands, path+"."+name+" is needed")
			} else {
				promises = append(promises, path+"."+name+" is always there")
			}
		}
		for name, property := range n.Properties {
			walk(path+"."+name, property)
		}
		if n.Items != nil {
			walk(path+"[]", *n.Items)
		} else if others, ok := n.Others.(map[string]any); ok {
			walk(path+".*", jsonx.Peek[shape](jsonx.MustMarshal(others)))
		}
	}
	for _, messages := range []table{s.Commands, s.Events, s.Notifications} {
		for name, parts := range messages {
			for part, n := range parts {
				walk(name+" "+part, n)
			}
		}
	}
	return promises, demands
}

func breaks(then, now []byte) (found []string) {
	promised, demanded := flatten(then)
	promises, demands := flatten(now)
	for _, line := range missing(promises, promised) {
		found = append(found, "gone: "+line)
	}
	for _, line := range missing(demanded, demands) {
		if holder := line[:strings.LastIndex(line, ".")]; slices.Contains(promised, holder+" object") { // What is new may demand anything.
			found = append(found, "new: "+line)
		}
	}
	return found
}

func TestNoFlagOrKeyIsRemovedOrRetyped(t *testing.T) {
	t.Parallel()
	now := slices.Sorted(slices.Values(slices.Concat(flags(h.NewWorld(t), nil), keys("config ", reflect.TypeFor[config.Config]()), keys("manifest ", reflect.TypeFor[config.Manifest]()))))
	if *release {
		record(t, "names.txt", []byte(strings.Join(now, "\n")+"\n"))
	}
	eachRelease(t, "names.txt", func(t *testing.T, _ string, then []byte) {
		equal(t, "what is gone, or has another type", missing(now, strings.Split(strings.TrimSpace(string(then)), "\n")), nil)
	})
}

// flags returns the subcommands under one, and their flags with their types.
func flags(w *h.World, path []string) (lines []string) {
	help, name := w.CLI(append(path, "--help")...).Stdout, strings.Join(append([]string{"threadls"}, path...), " ")
	_, help, _ = strings.Cut(help, "Usage:")
	for _, m := range regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+(?: \w+)?)  `).FindAllStringSubmatch(help, -1) {
		if lines = append(lines, name+" "+m[2]); m[1] != "" {
			lines = append(lines, name+" "+m[1]+" is "+m[2])
		}
	}
	for _, m := range regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`).FindAllStringSubmatch(help, -1) {
		if m[1] != "help" && m[1] != "threadls" {
			lines = append(lines, flags(w, append(slices.Clip(path), m[1]))...)
		}
	}
	return lines
}

func keys(path string, t reflect.Type) (lines []string) {
	switch {
	case t == reflect.TypeFor[config.Duration]():
		return []string{path + " duration"}
	case t.Kind() == reflect.Pointer:
		return keys(path, t.Elem())
	case t.Kind() == reflect.Slice:
		return keys(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		return keys(path+".*", t.Elem())
	case t.Kind() != reflect.Struct:
		return []string{path + " " + strings.TrimSuffix(t.Kind().String(), "64")}
	}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			lines = append(lines, keys(path+"."+name, field.Type)...)
		}
	}
	return lines
}
