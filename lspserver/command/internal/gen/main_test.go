package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const root = "../../../.."

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, _ := os.ReadFile(filepath.Join(root, name))
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s is stale; run `go generate ./...` (-want +got):\n%s", name, diff)
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	api, err := describeAPI(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range api.named {
		for _, f := range s.fields {
			if f.doc == "" {
				t.Errorf("%s.%s has no comment", s.name, f.name)
			}
		}
	}
}
