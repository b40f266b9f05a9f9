//go:build unix

package integration

import (
	"testing"

	"github.com/threadls/threadls/internal/harness/model"
)

func TestNoTurnStartsWithoutADenyRuleThatATypoKeepsOut(t *testing.T) {
	w := withModel(t)
	w.CLI("run", "--mode", "full", "Hello")
	const file = userFolder + "config.toml"
	valid := w.Read(file)

	w.Write(file, valid+"# I deny nothing yet.\noops = 1")
	goesOn := w.CLI("run", "--continue", "Go")
	equal(t, "the status with no deny rule at stake", goesOn.Code, 0)
	contains(t, "what that turn says", goesOn.Stdout+goesOn.Stderr, "The last valid configuration stays in force", "oops")

	w.Model.Script(model.Reply{model.Run("touch forbidden")})
	const rule = "[[deny]]\nprefix = \"touch\"\n"
	for _, typo := range []string{rule + "[[deny]]\ntool = \"exec\"", "[[deny]]\nprefix = touch", "[[deny]]\nprefx = \"touch\"", "oops = 1\n" + rule} {
		w.Write(file, valid+typo)
		refused := w.CLI("run", "--continue", "Go")
		equal(t, "the status with "+typo, refused.Code, 1)
		contains(t, "the refusal", refused.Stderr, "config.toml:", "deny rule in the file would not hold")
	}

	w.Write(file, valid+rule)
	contains(t, "the turn once it is mended", w.CLI("run", "--continue", "Go").Stdout, `deny prefix="touch"`)
	equal(t, "whether the command ever ran", w.Exists("forbidden"), false)
}

func TestADenialGivesOnlyAWayOnThatWorks(t *testing.T) {
	w := withModel(t)
	w.Configure(`deny = [{path = ".env"}]`)
	w.Write(".env", "KEY=1")
	w.Model.Script(model.Reply{model.Run("grep -r KEY .")})
	hint := w.CLI("run", "Search").Stderr
	contains(t, "the hint for a denied file in reach", hint, "it would read .env", "in a terminal")
	lacks(t, "that hint", hint, "allow rule", "--mode")

	w.Model.Script(model.Reply{model.Run("cat ../private")})
	contains(t, "why read-only mode denies a read", w.CLI("run", "--mode", "read-only", "Read").Stdout, "only inside the workspace")
}
