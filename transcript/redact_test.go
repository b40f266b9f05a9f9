package transcript

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/threadls/threadls/internal/jsonx"
)

// Keys are put together here, so that no scanner takes this file for a leak.
const noise = "q7Lm2Xv9Rt4Kp8Wz3Nc6Hb1Jd5Fg0Ys7Ae2U"

func TestSecretsAreRedacted(t *testing.T) {
	pem := func(word string) string { return "-----" + word + " RSA PRIVATE KEY-----" }
	cases := []string{ // What is between « and » must go.
		"key «sk-" + noise + "».", "«sk-ant-api03-" + noise + "_x-y»", `a\n«sk-proj-` + noise + "»", "-«ghp_" + noise + "»",
		"«AKIA" + "IOSFODNN7EXAMPLE»", "«github_pat_11_" + noise + "»", "«glpat-" + noise + "».", "«xoxb-12-34-" + noise + "»",
		"?key=«AIza" + noise + "»&q=1", "«sk_live_" + noise + "»", "«npm_" + noise + "»",
		"jwt «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + noise + "» ok",
		"a\n«" + pem("BEGIN") + "\n" + noise + "\nab==\n" + pem("END") + "»\nb",
		`"«` + pem("BEGIN") + `\n` + noise + `\n` + pem("END") + `»\n"`,
		"«" + pem("BEGIN") + "\n  2\t" + noise + "\n  3\t" + noise + "»\n(cut short)",
		`-H "Authorization: Bearer «abcd1234»"`, "Bearer «" + noise + "»", "Authorization: Basic «dXNlcjpwYXNz»",
		"postgres://app:«p@ss»@db:5432/app", "redis://:«hunter2»@cache",
		"export API_KEY=«abcd1234efgh»", "DB_PASSWORD=«swordfish»\n", "password: «hunter22»\n", `password := "«swordfish»"`,
		"AWS_SECRET_ACCESS_KEY = «wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY»", `{"apiKey": "«abcd1234»"}`, `{\"token\":\"«abcd1234»\"}`,
		"--token=«abcd1234» -v", "SIGNING_KEY=«" + noise + "»", "/cb?access_token=«" + noise + "»&state=1",
	}
	for _, c := range cases {
		before, rest, _ := strings.Cut(c, "«")
		secret, after, _ := strings.Cut(rest, "»")
		if got := (RenderOptions{Redact: true}).redactor().text(before + secret + after); got != before+redactedMark+after {
			t.Errorf("%q became %q", c, got)
		}
	}
}

func TestOrdinaryCodeIsNotRedacted(t *testing.T) {
	for _, s := range []string{
		"token := lexer.Next()", "token = nextToken", "password: string;", "Password: base64Password,", "if token == other1234567 {",
		`apiKey = os.Getenv("API_KEY")`, "API_KEY=$OPENAI_API_KEY", "TOKEN=${{ secrets.TOKEN }}", "API_KEY=your-key-here-123", "TOKEN=<token>",
		`const envToken = "GITHUB_ACCESS_TOKEN"`, `"password": "Enter your password"`, "secret = cfg.oauth2.clientSecret2", "max_tokens=100000000",
		`CACHE_KEY = "user:profile"`, "PRIMARY_KEY=customer_id", "PWD=/home/me", "token: Uint8Array", "npm_config_registry_with_a_long_name=1",
		"task-0123456789abcdef0123456789", "sk-learn-is-a-library-for-python", "Bearer authentication is used", "Authorization: Bearer $TOKEN",
		"https://example.com:8080/a@b", "git@github.com:a/b.git", "postgres://user:${PASSWORD}@db", "postgres://%s:%s@%s", "token::Kind1234567890123456",
		`strings.HasPrefix(s, "-----BEGIN RSA PRIVATE` + ` KEY-----")`, "commit 3f786850e387550fdab836ed7e6dc881de23001b", "\x1b[1mbold\x1b[0m",
	} {
		if got := (RenderOptions{Redact: true}).redactor().text(s); got != s {
			t.Errorf("%q became %q", s, got)
		}
	}
}

var renderers = map[string]func(io.Writer, Conversation, RenderOptions) (int, error){"markdown": WriteMarkdown, "html": WriteHTML, "json": WriteJSON}

func TestNoRendererShowsASecret(t *testing.T) {
	s := "see\nghp_\x1b[31m" + noise + "\n"
	c := everywhere(s)
	c.Entries = conversationOf(Session{}, append(payloadsWith(s), ToolStarted{CallID: "login", Input: json.RawMessage(`{"password":"swordfish"}`)})...).Entries
	for name, render := range renderers {
		var clean, plain strings.Builder
		n, err := render(&clean, c, RenderOptions{Redact: true})
		if got := clean.String(); err != nil || n != 2 || strings.Contains(got, noise) || strings.Contains(got, "swordfish") ||
			name != "json" && !strings.Contains(got, "2 secrets redacted.") {
			t.Errorf("%s: %d redacted, error %v:\n%s", name, n, err, got)
		}
		n, err = render(&plain, c, RenderOptions{})
		if got := plain.String(); err != nil || n != 0 || !strings.Contains(got, "swordfish") || strings.Contains(got, redactedMark) {
			t.Errorf("%s: redaction changed the conversation: %d, %v:\n%s", name, n, err, got)
		}
	}
}

func TestRedactedJSONStaysValid(t *testing.T) {
	pieces := []string{
		"token", "PASSWORD", "=", ":", ": ", `"`, `\`, "\n", " ", "://", "@", "Bearer ", "sk-", "eyJ", ".ey", noise, "é", "\xff",
		"-----BEGIN ", "PRIVATE KEY", "-----",
	}
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
		got := RenderOptions{Redact: true}.redactor().json(jsonx.MustMarshal(map[string]any{s: []string{s}, "token": s}))
		if !json.Valid(got) {
			t.Fatalf("%q became %s", s, got)
		}
	})
}

func BenchmarkRenderers(b *testing.B) {
	output := strings.Repeat("internal/store/log.go:42:\tif err := s.append(ctx, event); err != nil { // before the key is set\nok  \texample.com/pkg\t0.012s\n", 64)
	var payloads []Payload
	for range 250 {
		payloads = append(payloads, ask("Find out why the test fails."))
		for range 5 {
			payloads = append(payloads, ToolStarted{CallID: "c", Title: "Run rg append", Command: "rg append", Input: json.RawMessage(`{"cmd":"rg append"}`)},
				ToolCompleted{CallID: "c", Status: ToolOK, Output: output})
		}
		payloads = append(payloads, say(RoleAssistant, "It is in [log.go](log.go:42):\n\n```go\nreturn s.append(ctx, event)\n```"))
	}
	for name, render := range renderers {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(250 * 5 * len(output)))
			for b.Loop() {
				if _, err := render(io.Discard, conversationOf(Session{}, payloads...), RenderOptions{Redact: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
