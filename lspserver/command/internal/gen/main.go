// Gen writes the protocol's reference, JSON Schema and TypeScript types into the
// module at a path, from the command table and the comments of the types that it names.
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	root := os.Args[1]
	files, err := generate(root)
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(root, name), content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func generate(moduleRoot string) (map[string][]byte, error) {
	api, err := describeAPI(moduleRoot)
	if err != nil {
		return nil, err
	}
	schema, err := api.schema()
	return map[string][]byte{
		"docs/protocol.md":               api.markdown(),
		"docs/protocol.schema.json":      schema,
		"editors/vscode/src/protocol.ts": api.typescript(),
	}, err
}
