// Gen writes the protocol's reference and its JSON Schema into a folder, from
// the command table and the comments of the types that it names.
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	docs := os.Args[1]
	files, err := generate(filepath.Dir(docs))
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(docs, name), content, 0o644); err != nil {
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
	return map[string][]byte{"protocol.md": api.markdown(), "protocol.schema.json": schema}, err
}
