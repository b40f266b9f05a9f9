package main

import (
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
)

type object = map[string]any

func (a *api) schema() ([]byte, error) {
	definitions := object{}
	for name, s := range a.named {
		definitions[name] = s.definition()
	}
	table := func(messages []message, argsName string) object {
		entries := object{}
		for _, m := range messages {
			entry := object{argsName: m.args.reference()}
			if m.result != nil {
				entry["result"] = m.result.reference()
			}
			entries[m.id] = entry
		}
		return entries
	}
	data, err := jsonx.Indent(object{
		"$schema":         "https://json-schema.org/draft/2020-12/schema",
		"$comment":        "Code generated from lspserver/command. DO NOT EDIT.",
		"title":           "The threadls protocol",
		"$defs":           definitions,
		"x-commands":      table(a.commands, "argument"),
		"x-notifications": table(a.notifications, "params"),
		"x-events":        table(a.events, "data"),
	})
	return append(data, '\n'), err
}

func (s *shape) reference() object {
	if s.name != "" {
		return object{"$ref": "#/$defs/" + s.name}
	}
	return s.definition()
}

func (s *shape) definition() object {
	d := object{"type": s.kind}
	switch {
	case s.format == "base64":
		d["contentEncoding"] = s.format
	case s.format != "":
		d["format"] = s.format
	case s.kind == "array":
		d["items"] = s.element.reference()
	case s.element != nil:
		d["additionalProperties"] = s.element.reference()
	case s.values != nil: // Not "enum": every enumeration may grow.
		var known []string
		for _, v := range s.values {
			known = append(known, v.text)
		}
		d["examples"] = known
	case s.name != "":
		properties, required := object{}, []string{}
		for _, f := range s.fields {
			property := f.shape.reference()
			property["description"], properties[f.name] = f.doc, property
			if !f.optional {
				required = append(required, f.name)
			}
		}
		d["properties"], d["required"] = properties, required
		if strings.HasSuffix(s.name, "Args") {
			d["additionalProperties"] = false
		}
	}
	return d
}
