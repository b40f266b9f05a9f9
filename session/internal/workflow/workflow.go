// Package workflow reads a TOML file of steps, and puts them in order.
package workflow

import (
	"cmp"
	_ "embed" // For the workflow that is shipped.
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/transcript"
)

//go:embed implement.toml
var implement []byte

// Shipped returns the workflows that need no file.
func Shipped() []config.File { return []config.File{{Path: "implement.toml", Text: implement}} }

// A Workflow is a procedure whose steps run one at a time.
type Workflow struct {
	Description string
	Steps       []transcript.WorkflowStep // Each follows those that it needs, and otherwise the file's order holds.
}

type step struct {
	Name     string          `toml:"name"`
	Needs    []string        `toml:"needs"`
	Prompt   string          `toml:"prompt"`
	Preset   string          `toml:"preset"`
	Agent    string          `toml:"agent"`
	Mode     transcript.Mode `toml:"mode"`
	Gate     string          `toml:"gate"`
	Command  []string        `toml:"command"`
	Approval string          `toml:"approval"`
	Timeout  config.Duration `toml:"timeout"`
}

// A Check says why a step could not run, and under which of its keys that should be reported.
type Check func(transcript.WorkflowStep) (key string, err error)

const maxSteps = 100

// Parse reads a workflow. An error gives its line. The description is returned even so.
func Parse(file config.File, check Check) (w Workflow, err error) {
	var written struct {
		Description string `toml:"description"`
		Steps       []step `toml:"steps"`
	}
	if err := file.Decode(&written); err != nil {
		return w, err
	}
	w.Description = written.Description
	if n := len(written.Steps); n == 0 || n > maxSteps {
		return w, file.Errorf("steps", "a workflow has from 1 to %d steps, each under the heading [[steps]]", maxSteps)
	}
	g := graph{file: file, index: map[string]int{}, before: map[string][]string{}}
	for i, s := range written.Steps {
		if _, taken := g.index[s.Name]; taken {
			return w, g.errorf(i, "name", "there is already a step called %q", s.Name)
		}
		file.Anchor(s.Command)
		g.index[s.Name] = i
		g.steps = append(g.steps, transcript.WorkflowStep{
			Name: s.Name, Needs: s.Needs, Prompt: s.Prompt, Preset: s.Preset, Agent: s.Agent, Mode: s.Mode,
			Gate: s.Gate, Command: s.Command, Approval: s.Approval, TimeoutMs: s.Timeout.Milliseconds(),
		})
	}
	for i, s := range g.steps {
		if key, err := checkShape(s); err != nil {
			return w, g.errorf(i, key, "%w", err)
		}
		if err := g.place(i, nil); err != nil {
			return w, err
		}
	}
	for i, s := range g.steps {
		if key, err := check(s); err != nil {
			return w, g.errorf(i, key, "%w", err)
		}
	}
	w.Steps = g.order
	return w, nil
}

func checkShape(s transcript.WorkflowStep) (key string, err error) {
	kinds := slices.DeleteFunc([]string{s.Prompt, s.Gate, strings.Join(s.Command, ""), s.Approval}, func(value string) bool { return value == "" })
	switch {
	case config.CheckName(s.Name) != nil:
		return "name", fmt.Errorf("a step needs a name: %w", config.CheckName(s.Name))
	case len(kinds) != 1 || strings.TrimSpace(kinds[0]) == "":
		return "", fmt.Errorf("the step %q needs exactly one of prompt, gate, command and approval", s.Name)
	case s.Prompt == "" && s.Preset+s.Agent+string(s.Mode) != "":
		return "", errors.New("preset, agent and mode go only with a prompt")
	case s.Approval != "" && s.TimeoutMs != 0:
		return "timeout", errors.New("a pause has no timeout; approval_timeout in the configuration bounds it")
	case slices.ContainsFunc(s.Command, placeholder().MatchString):
		return "command", errors.New("nothing is filled into a command, where it could be run; read $THREADLS_INPUT or $THREADLS_STEP_NAME")
	}
	return "mode", s.Mode.Check()
}

type graph struct {
	file   config.File
	steps  []transcript.WorkflowStep
	index  map[string]int
	before map[string][]string // For each step that is placed, all that it needs, directly or not.
	order  []transcript.WorkflowStep
}

func (g *graph) errorf(i int, key, format string, args ...any) error {
	return g.file.Errorf(fmt.Sprintf("steps.%d.%s", i, key), format, args...)
}

// place adds a step to the order, after all that it needs. waiting are the steps that led to it.
func (g *graph) place(i int, waiting []string) error {
	s := g.steps[i]
	if _, placed := g.before[s.Name]; placed {
		return nil
	}
	waiting = append(slices.Clip(waiting), s.Name)
	var before []string
	for _, need := range s.Needs {
		j, known := g.index[need]
		if !known {
			return g.errorf(i, "needs", "the step %q needs %q, which is not a step", s.Name, need)
		}
		if start := slices.Index(waiting, need); start >= 0 {
			return g.errorf(i, "needs", "the steps form a cycle: %s needs %s", strings.Join(waiting[start:], " needs "), need)
		}
		if err := g.place(j, waiting); err != nil {
			return err
		}
		before = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, g.before[need], []string{need}))))
	}
	key := "prompt"
	if s.Approval != "" {
		key = "approval"
	}
	for _, m := range placeholder().FindAllStringSubmatch(cmp.Or(s.Approval, s.Prompt), -1) {
		if m[1] != "input" && !slices.Contains(before, m[2]) {
			return g.errorf(i, key, "%s is not the result of a step that %q needs", m[0], s.Name)
		}
	}
	for _, m := range nearMiss().FindAllStringSubmatch(cmp.Or(s.Approval, s.Prompt), -1) {
		if _, isStep := g.index[m[3]]; isStep && m[1] == "" && !placeholder().MatchString(m[2]) {
			return g.errorf(i, key, "%s would not be filled in; write {{steps.%s}}", m[2], m[3])
		}
	}
	g.before[s.Name], g.order = before, append(g.order, s)
	return nil
}

// placeholder leaves other double braces alone, since prompts quote code.
func placeholder() *regexp.Regexp { return regexp.MustCompile(`\{\{\s*(input|steps\.([\w-]*))\s*\}\}`) }

// nearMiss matches what may be meant as a step's result. After a $, it is another program's.
func nearMiss() *regexp.Regexp {
	return regexp.MustCompile(`(\$?)(\{\{\s*steps?\.([\w-]+)[\w.]*\s*\}\})`)
}

// TakesInput reports whether a text of the workflow has {{input}}.
func (w Workflow) TakesInput() bool {
	return slices.ContainsFunc(w.Steps, func(s transcript.WorkflowStep) bool {
		return slices.ContainsFunc(placeholder().FindAllStringSubmatch(s.Prompt+s.Approval, -1), func(m []string) bool { return m[1] == "input" })
	})
}

// Fill replaces the placeholders of a text. What it fills in is not searched for more.
func Fill(text, input string, result func(step string) string) string {
	pattern := placeholder()
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		if m := pattern.FindStringSubmatch(found); m[1] != "input" {
			return result(m[2])
		}
		return input
	})
}
