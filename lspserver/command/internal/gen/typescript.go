package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/lspserver/command"
)

type module struct{ bytes.Buffer }

func (a *api) typescript() []byte {
	m := new(module)
	m.WriteString("// Code generated from lspserver/command by `go generate ./...`. DO NOT EDIT.\n")
	m.WriteString("\n/** Every enumeration may grow. */\ntype Open<Known extends string> = Known | (string & {});\n")

	m.WriteString("\n/** The commands, by their ids without the prefix. */\nexport interface Commands {\n")
	for _, c := range a.commands {
		m.member(c.doc, strings.TrimPrefix(c.id, command.Prefix), fmt.Sprintf("{ args: %s; result: %s }", c.args.name, c.result.name))
	}
	m.WriteString("}\n\n/** The parameters of each notification. */\nexport interface Notifications {\n")
	for _, n := range a.notifications {
		m.member(n.doc, "'"+n.id+"'", n.args.name)
	}
	m.WriteString("}\n\n/** The data of each type of event. */\nexport interface Payloads {\n")
	for _, e := range a.events {
		m.member(e.doc, "'"+e.id+"'", e.args.name)
	}
	m.WriteString("}\n")

	for _, name := range slices.Sorted(maps.Keys(a.named)) {
		m.declare(a.named[name])
	}
	return m.Bytes()
}

func (m *module) declare(s *shape) {
	m.WriteString("\n")
	m.comment("", s.doc)
	switch {
	case s.values != nil:
		var known []string
		for _, v := range s.values {
			known = append(known, "'"+v.text+"'")
		}
		fmt.Fprintf(m, "export type %s = Open<%s>;\n", s.name, strings.Join(known, " | "))
	case s.fields == nil:
		fmt.Fprintf(m, "export type %s = Record<string, never>;\n", s.name)
	default:
		fmt.Fprintf(m, "export interface %s {\n", s.name)
		for _, f := range s.fields {
			name := f.name
			if f.optional {
				name += "?"
			}
			m.member(f.doc, name, f.shape.typescript())
		}
		m.WriteString("}\n")
	}
}

func (m *module) member(doc, name, typeName string) {
	m.comment("  ", doc)
	fmt.Fprintf(m, "  %s: %s;\n", name, typeName)
}

func (m *module) comment(indent, doc string) {
	if doc != "" {
		fmt.Fprintf(m, "%s/** %s */\n", indent, strings.ReplaceAll(doc, "*/", `*\/`))
	}
}

func (s *shape) typescript() string {
	switch {
	case s.name != "":
		return s.name
	case s.kind == "array":
		return s.element.typescript() + "[]"
	case s.element != nil:
		return "Record<string, " + s.element.typescript() + ">"
	case s.kind == "object":
		return "unknown"
	case s.kind == "integer":
		return "number"
	}
	return s.kind
}
