package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/workflow"
	"github.com/threadls/threadls/transcript"
)

// This file finds workflows and checks them. run.go carries them out.

const workflowSuffix = ".toml"

type foundWorkflow struct {
	Part
	workflow  workflow.Workflow
	inProject bool
	err       error
}

// readWorkflow does not open a file of a project that is not trusted.
func (s setup) readWorkflow(path string, inProject bool) (f foundWorkflow) {
	if inProject && !s.trusted {
		f.Status, f.Reason = PartSkipped, untrustedReason
		f.err = fault.New(fault.Untrusted, "the workflow %s cannot run: %s", path, untrustedReason)
	} else {
		var file config.File
		if file, f.err = config.ReadFile(path); f.err == nil {
			f.workflow, f.err = workflow.Parse(file, s.checkStep)
		}
		f.Description = text.Line(f.workflow.Description, 200)
		f.settle(f.err)
	}
	f.Name, f.File, f.inProject = strings.TrimSuffix(filepath.Base(path), workflowSuffix), path, inProject
	return f
}

// workflows returns those that can be named. Of two with one name, it has the one that outranks the other.
func (s setup) workflows() (found []foundWorkflow) {
	add := func(f foundWorkflow) {
		if !slices.ContainsFunc(found, func(g foundWorkflow) bool { return g.Name == f.Name }) {
			found = append(found, f)
		}
	}
	for _, sh := range s.shelves("workflows") {
		entries, _ := os.ReadDir(sh.dir) // Most shelves do not exist.
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), workflowSuffix) {
				add(s.readWorkflow(filepath.Join(sh.dir, e.Name()), sh.inProject))
			}
		}
	}
	for _, file := range workflow.Shipped() {
		add(s.shippedWorkflow(file))
	}
	return found
}

// shippedWorkflow names a step that cannot run, and no line: the user has no such file, and nothing of theirs is broken.
func (s setup) shippedWorkflow(file config.File) (f foundWorkflow) {
	f.Name = strings.TrimSuffix(file.Path, workflowSuffix)
	var cause error
	f.workflow, f.err = workflow.Parse(file, func(step transcript.WorkflowStep) (string, error) {
		if _, err := s.checkStep(step); err != nil && cause == nil {
			cause = fault.New(fault.InvalidInput, "the step %s cannot run: %w", step.Name, err)
		}
		return "", nil
	})
	f.Description, f.err = f.workflow.Description, cmp.Or(f.err, cause)
	if f.settle(f.err); f.err != nil {
		f.Status = PartSkipped
	}
	return f
}

// workflow finds one by its name, or by a path from dir.
func (s setup) workflow(dir, name string) (foundWorkflow, error) {
	if strings.HasSuffix(name, workflowSuffix) {
		path := s.env.Expand(dir, name)
		target, err := filepath.EvalSymlinks(path)
		if errors.Is(err, fs.ErrNotExist) {
			return foundWorkflow{}, fault.New(fault.NotFound, "the workflow %s does not exist", path)
		} else if err != nil {
			return foundWorkflow{}, fault.New(fault.NotFound, "cannot read the workflow: %w", err)
		}
		folder, _ := filepath.EvalSymlinks(filepath.Dir(path))
		f := s.readWorkflow(path, project.Within(target, s.project.Root) || project.Within(folder, s.project.Root))
		return f, f.err
	}
	var names []string
	for _, f := range s.workflows() {
		if names = append(names, f.Name); f.Name == name {
			return f, f.err
		}
	}
	return foundWorkflow{}, fault.New(fault.NotFound, "there is no workflow %q; give the path of a %s file, or one of: %s", text.Line(name, 80), workflowSuffix, text.List(names))
}

// checkStep implements [workflow.Check].
func (s setup) checkStep(step transcript.WorkflowStep) (key string, err error) {
	if step.Gate != "" {
		_, err := s.gate(step)
		return "gate", err
	}
	if step.Prompt == "" {
		return "", nil
	}
	o, _, err := s.applyPreset(stepOptions(step))
	if err != nil {
		return "preset", err
	}
	chosen := s.choose(transcript.SessionConfigured{Agent: o.Agent, Settings: o.Settings})
	driver, _, err := s.launch(chosen.Agent)
	if err != nil {
		return "agent", err
	}
	if _, _, err := s.expandSkill(step.Prompt); err != nil {
		return "prompt", err
	}
	return "mode", checkSettings(driver.Traits(), chosen.Settings)
}

func stepOptions(step transcript.WorkflowStep) StartOptions {
	return StartOptions{Agent: step.Agent, Preset: step.Preset, Settings: transcript.Settings{Mode: step.Mode}}
}

// gate returns what a step has to run.
func (s setup) gate(step transcript.WorkflowStep) (config.Gate, error) {
	gate := config.Gate{Command: step.Command}
	if step.Gate != "" {
		i := slices.IndexFunc(s.config.Verify.Gates, func(g config.Gate) bool { return g.Name == step.Gate })
		if i < 0 {
			advice := fmt.Sprintf("there is no gate %q; add a [[verify.gates]] of that name to the configuration", step.Gate)
			if s.hasUntrustedConfig() {
				advice += ", or run `threadls trust` if the project has one"
			}
			return gate, errors.New(advice)
		}
		gate = s.config.Verify.Gates[i]
	}
	gate.Timeout.Duration = cmp.Or(millis(step.TimeoutMs), gate.Timeout.Duration)
	return gate, nil
}
