package builtin

import (
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
)

func TestASchemaGainsOnlyWhatOpenAIRequires(t *testing.T) {
	for given, want := range map[string]string{
		`null`: `{"type":"object","properties":{}}`,
		`{"properties":{"a":{"anyOf":[{"type":["array","null"]}]},"b":{"default":{"type":"array"}},"c":{"type":"array","items":{"type":"array"}}}}`: `{"type":"object",
			"properties":{"a":{"anyOf":[{"type":["array","null"],"items":{}}]},"b":{"default":{"type":"array"}},"c":{"type":"array","items":{"type":"array","items":{}}}}}`,
	} {
		equal(t, given, completeSchema(jsonx.Peek[any]([]byte(given))), jsonx.Peek[object]([]byte(want)))
	}
}
