// Package skill reads SKILL.md folders: instructions under a name, with a YAML header.
package skill

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
)

// FileName is the file that makes a folder a skill. The folder's name is the skill's.
const FileName = "SKILL.md"

// A Skill is a procedure for a model to follow.
type Skill struct {
	Description string
	dir, body   string
}

// Read reads the skill in dir.
func Read(dir string) (Skill, error) {
	file, err := config.ReadFile(filepath.Join(dir, FileName))
	if err != nil {
		return Skill{}, err
	}
	return parse(file)
}

func parse(file config.File) (Skill, error) {
	dir := filepath.Dir(file.Path)
	fail := func(line int, format string, args ...any) (Skill, error) {
		return Skill{}, fault.New(fault.InvalidInput, "%s:%d: %w", file.Path, line, fmt.Errorf(format, args...))
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(string(file.Text), "?"), "\r\n", "\n")
	fences := regexp.MustCompile(`(?m)^---[ \t]*$`).FindAllStringIndex(text, 2)
	if len(fences) < 2 || fences[0][0] != 0 {
		return fail(1, "it must begin with a header between two lines of ---, which has a description")
	}
	var header struct{ Name, Description yaml.Node } // Other keys are for other programs.
	if err := yaml.Unmarshal([]byte(text[:fences[1][0]]), &header); err != nil {
		line, problem := 1, strings.TrimPrefix(err.Error(), "yaml: ")
		if m := regexp.MustCompile(`line (\d+): (.*)`).FindStringSubmatch(problem); m != nil {
			line, _ = strconv.Atoi(m[1])
			problem = m[2]
		}
		return fail(line, "its header is not YAML keys and values (%s); quote a value that has a colon", problem)
	}
	s := Skill{Description: strings.TrimSpace(header.Description.Value), dir: dir, body: strings.TrimSpace(text[fences[1][1]:])}
	switch name := filepath.Base(dir); {
	case config.CheckName(name) != nil:
		return fail(1, "rename the folder: %w", config.CheckName(name))
	case cmp.Or(header.Name.Value, name) != name:
		return fail(header.Name.Line, "the name must be that of its folder, %s", name)
	case s.Description == "":
		return fail(max(1, header.Description.Line), "its header needs a description")
	case s.body == "":
		return fail(strings.Count(text[:fences[1][1]], "\n")+1, "no instructions follow the header")
	}
	return s, nil
}

// Prompt returns what the model is sent when the skill is run with the given arguments.
func (s Skill) Prompt(arguments string) string {
	const placeholder = "$ARGUMENTS"
	body := strings.ReplaceAll(s.body, placeholder, arguments)
	if strings.Contains(s.body, placeholder) {
		arguments = ""
	}
	return strings.TrimSpace(fmt.Sprintf("Follow this skill. Any files that it names are in %s.\n<skill name=%q>\n%s\n</skill>\n\n%s", s.dir, filepath.Base(s.dir), body, arguments))
}
