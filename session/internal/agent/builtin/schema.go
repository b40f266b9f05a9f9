package builtin

import (
	"slices"

	"github.com/threadls/threadls/internal/jsonx"
)

// completeSchema returns a copy of a tool's schema with what MCP may leave out and OpenAI requires:
// the type and the properties of the whole, and the items of each array. One such tool would fail every request.
func completeSchema(given any) map[string]any {
	schema := jsonx.Peek[map[string]any](jsonx.MustMarshal(given))
	if schema == nil {
		schema = map[string]any{}
	}
	if schema["type"] = "object"; schema["properties"] == nil {
		schema["properties"] = map[string]any{}
	}
	completeArrays(schema)
	return schema
}

func completeArrays(part any) {
	switch part := part.(type) {
	case []any:
		for _, schema := range part {
			completeArrays(schema)
		}
	case map[string]any:
		types, _ := part["type"].([]any)
		if (part["type"] == "array" || slices.Contains(types, "array")) && part["items"] == nil {
			part["items"] = map[string]any{}
		}
		for _, keyword := range []string{"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"} {
			completeArrays(part[keyword])
		}
		for _, keyword := range []string{"properties", "$defs", "definitions"} {
			named, _ := part[keyword].(map[string]any)
			for _, schema := range named {
				completeArrays(schema)
			}
		}
	}
}
