package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/lspserver/command"
)

//go:embed preface.md
var preface string

var runners = map[command.Access]string{
	command.UserOnly:     "only the user",
	command.WithinRights: "the user, or an agent's process within its session's rights",
	command.Anyone:       "anyone",
}

type page struct {
	bytes.Buffer
	linked map[string]*shape // The types that the page refers to.
}

func (a *api) markdown() []byte {
	p := &page{linked: map[string]*shape{}}
	p.WriteString("<!-- Code generated from lspserver/command by `go generate ./...`. DO NOT EDIT. -->\n\n" + preface)
	p.WriteString("\n## Errors\n\nA refusal is a JSON-RPC error. Its message says what to do, and `data.code` is one of these.\n")
	p.values(a.errorCodes)
	p.WriteString("\nA command that only lacks a confirmation is refused as `CONFLICT`, and `data.loss` says what it would lose.\n" +
		"If the user confirms a prompt, send it again: with `takeOver` if `data.takeOver` is true, and otherwise without `noFork`.\n")
	p.WriteString("\n## Commands\n")
	for _, m := range a.commands {
		m.doc += "\n\n[Who may run it](roles.md): " + runners[m.access] + "."
		p.message(m, "Argument")
		p.fields(m.result, "Result")
	}
	p.WriteString("\n## Notifications\n")
	for _, m := range a.notifications {
		p.message(m, "Field")
	}
	p.WriteString("\n## Events\n\nThe `type` of a `threadls/event`, and its `data`.\n")
	for _, m := range a.events {
		p.message(m, "Field")
	}
	p.WriteString("\n## Types\n")
	sections := map[string]string{}
	for len(sections) < len(p.linked) {
		for name, s := range maps.Clone(p.linked) {
			section := &page{linked: p.linked}
			fmt.Fprintf(section, "\n### %s\n\n%s\n", name, s.doc)
			section.fields(s, "Field")
			section.values(s)
			sections[name] = section.String()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		p.WriteString(sections[name])
	}
	return p.Bytes()
}

func (p *page) message(m message, heading string) {
	fmt.Fprintf(p, "\n### %s\n\n%s\n", m.id, m.doc)
	p.fields(m.args, heading)
}

func (p *page) fields(s *shape, heading string) {
	if len(s.fields) > 0 {
		fmt.Fprintf(p, "\n| %s | Type | |\n| --- | --- | --- |\n", heading)
	}
	for _, f := range s.fields {
		name := f.name
		if f.optional {
			name += "?"
		}
		fmt.Fprintf(p, "| `%s` | %s | %s |\n", name, p.typeName(f.shape), f.doc)
	}
}

func (p *page) values(s *shape) {
	if len(s.values) > 0 {
		p.WriteString("\n")
	}
	for _, v := range s.values {
		fmt.Fprintln(p, strings.TrimSuffix(fmt.Sprintf("- `%s`: %s", v.text, v.doc), ": "))
	}
}

func (p *page) typeName(s *shape) string {
	switch {
	case s.name != "":
		p.linked[s.name] = s
		return fmt.Sprintf("[%s](#%s)", s.name, strings.ToLower(s.name))
	case s.kind == "array":
		return "list of " + p.typeName(s.element)
	case s.element != nil:
		return "map to " + p.typeName(s.element)
	case s.format != "":
		return s.format
	}
	return s.kind
}
