package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
)

// A File is a text file that a person wrote. Its errors give the file and the line.
type File struct {
	Path string
	Text []byte
}

// ReadFile reads a file as UTF-8. Windows editors write byte order marks, and UTF-16.
func ReadFile(path string) (File, error) {
	const limit = 1 << 20
	unreadable := func(err error) error { return fault.New(fault.InvalidInput, "cannot read the file: %w", err) }
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 { // Opening it would wait for a writer.
		return File{}, unreadable(fmt.Errorf("%s is a pipe", path))
	}
	f, err := os.Open(path)
	if err != nil {
		return File{}, unreadable(err)
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(text.Decoded(f), limit+1))
	if err != nil {
		return File{}, unreadable(err)
	}
	if len(content) > limit {
		return File{}, fault.New(fault.TooLarge, "%s is over the limit of 1 MiB", path)
	}
	return File{path, content}, nil
}

// Decode reads the file as TOML, and refuses a key that v lacks.
func (f File) Decode(v any) error {
	err := toml.NewDecoder(bytes.NewReader(f.Text)).DisallowUnknownFields().Decode(v)
	if err == nil {
		return nil
	}
	if errors.Is(err, errNotDuration) { // The decoder gives the place only of a string.
		_, unquoted := f.keys()
		if i := slices.IndexFunc(unquoted, func(key string) bool { return strings.HasSuffix(key, "timeout") }); i >= 0 {
			return f.Errorf(unquoted[i], "%w", err)
		}
	}
	return fault.New(fault.InvalidInput, "%s%s", f.Path, explain(err))
}

// has reports whether the file sets a key, even to zero.
func (f File) has(key string) bool {
	ends, _ := f.keys()
	return ends[key] != 0
}

// Errorf returns an error about a key, such as "steps.0.needs". If the file does
// not have that key, the line is that of the nearest table that would hold it.
func (f File) Errorf(key, format string, args ...any) error {
	ends, _ := f.keys()
	for ends[key] == 0 && key != "" {
		key = key[:max(0, strings.LastIndex(key, "."))]
	}
	line := 1 + bytes.Count(f.Text[:ends[key]], []byte("\n"))
	return fault.New(fault.InvalidInput, "%s:%d: %w", f.Path, line, fmt.Errorf(format, args...))
}

// keys returns the offset at which each key first ends, with the tables of a list
// numbered from 0, and in their order the keys whose value is not a string.
func (f File) keys() (ends map[string]uint32, unquoted []string) {
	var p unstable.Parser
	ends, counts := map[string]uint32{}, map[string]int{}
	extend := func(path string, n *unstable.Node) string {
		for parts := n.Key(); parts.Next(); {
			if count := counts[path]; count > 0 {
				path += "." + strconv.Itoa(count-1)
			}
			if path = strings.TrimPrefix(path+"."+string(parts.Node().Data), "."); ends[path] == 0 || n.Kind == unstable.ArrayTable {
				ends[path] = parts.Node().Raw.Offset + parts.Node().Raw.Length
			}
		}
		return path
	}
	var assign func(path string, n *unstable.Node)
	assign = func(path string, n *unstable.Node) {
		if path = extend(path, n); n.Value().Kind == unstable.InlineTable {
			for members := n.Value().Children(); members.Next(); {
				assign(path, members.Node())
			}
		} else if n.Value().Kind != unstable.String {
			unquoted = append(unquoted, path)
		}
	}
	var table string
	for p.Reset(f.Text); p.NextExpression(); {
		switch n := p.Expression(); n.Kind {
		case unstable.Table:
			table = extend("", n)
		case unstable.ArrayTable:
			list := extend("", n)
			table = list + "." + strconv.Itoa(counts[list])
			ends[table] = ends[list]
			counts[list]++
		case unstable.KeyValue:
			assign(table, n)
		}
	}
	return ends, unquoted
}

// explain words a decoding error for someone who knows TOML but not Go.
func explain(err error) string {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Sprintf(":%d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if m := regexp.MustCompile(`^cannot decode TOML ([\w ]+?) into .*?(\S+)$`).FindStringSubmatch(message); m != nil {
		wanted := "a string"
		switch goType := m[2]; {
		case goType == "[]string" && regexp.MustCompile(`\.(Command|Wrapper|Setup) `).MatchString(message):
			wanted = `a list of strings, such as ["program", "argument"]`
		case goType == "[]string":
			wanted = "a list of strings, in square brackets"
		case strings.HasPrefix(goType, "[]"):
			wanted = "tables, each under a heading such as [[allow]]"
		case strings.HasSuffix(goType, "bool"):
			wanted = "true or false"
		case strings.HasPrefix(goType, "int"):
			wanted = "a whole number"
		case strings.HasSuffix(goType, "float64"):
			wanted = "a number"
		case strings.Contains(goType, "config."):
			wanted = "a table, such as [agents.NAME]"
		}
		message = fmt.Sprintf("expected %s; found a TOML %s", wanted, m[1])
	}
	if strings.HasSuffix(message, "at start of value") {
		message += "; a string needs quotes"
	}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return fmt.Sprintf(":%d: %s", line, message)
	}
	return ": " + message
}
