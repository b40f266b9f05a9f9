package secret

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
)

// The corpus in testdata is made up and model-labelled. A line is one form, in which
// ‹kind› or ‹alphabet length› stands for a random value, «text» for a fixed one, ⏎ for
// a line feed and ⎋ for the escape character. So no scanner takes it for a leak.

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnum  = digits + lower + upper
)

var alphabets = map[string]string{
	"digits": digits, "hex": digits + "abcdef", "lower": digits + lower, "upper": digits + upper, "alnum": alnum, "url": alnum + "_-", "base64": alnum + "+/",
}

func draw(r *rand.Rand, kind string) string {
	from := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(b)
	}
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	word := func() string { return pick("plum", "Walnut", "heron", "Tundra", "violet", "marmot", "Quartz") }
	with := func(symbols string) string {
		return from(alnum, 2) + from(symbols, 1) + from(digits, 1) + from(alnum+symbols, 4+r.IntN(12)) + from(lower, 1)
	}
	switch kind {
	case "plain":
		return pick(word()+from(digits, 2+r.IntN(3)), word()+from(digits, 1)+word(), from(upper, 1)+from(alnum, 8+r.IntN(12))+from(digits, 1))
	case "password": // What needs no quotes.
		return pick(draw(r, "plain"), draw(r, "plain")+"!", with("!@%^*-_+"))
	case "urlish":
		return with("!@%^*-_+/#?&=()")
	case "quoted":
		return pick(draw(r, "password"), with("!@#$%^&*()-_+=[]{};:,.<>/?|~ "), word()+"ñ€"+from(digits, 2))
	case "any":
		return with("!@#$%^&*()-_+=[]{};:,.<>/?|~'\"\\`")
	case "words":
		return strings.ToLower(word() + " " + word() + " " + word() + " " + word())
	case "token":
		return draw(r, pick("hex 32", "hex 40", "alnum 20", "alnum 40", "url 43", "uuid"))
	case "uuid":
		hex := alphabets["hex"]
		return strings.Join([]string{from(hex, 8), from(hex, 4), from(hex, 4), from(hex, 4), from(hex, 12)}, "-")
	}
	name, length, _ := strings.Cut(kind, " ")
	n, _ := strconv.Atoi(length)
	return from(alphabets[name], n)
}

var blank = regexp.MustCompile(`‹.*?›|«.*?»`)

// fill returns a text of a form, and where its values are.
func fill(r *rand.Rand, form string) (s string, values []Span) {
	form = strings.NewReplacer("⏎", "\n", "⎋", "\x1b").Replace(form)
	done := 0
	for _, at := range blank.FindAllStringIndex(form, -1) {
		value := strings.Trim(form[at[0]:at[1]], "‹›«»")
		if strings.HasPrefix(form[at[0]:], "‹") {
			value = draw(r, value)
		}
		s += form[done:at[0]]
		values, s, done = append(values, Span{len(s), len(s) + len(value)}), s+value, at[1]
	}
	return s + form[done:], values
}

func forms(t testing.TB, name string) (lines []string) {
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "## ") {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// starred returns s with a star for each byte that is hidden.
func starred(s string) string {
	b := []byte(s)
	for _, span := range Find(s) {
		copy(b[span.Start:], strings.Repeat("*", span.End-span.Start))
	}
	return string(b)
}

// measure counts the texts in which a letter or digit of a value is left or, if they are innocent, anything is hidden.
func measure(t *testing.T, name string, innocent bool, most int) {
	const draws = 20
	r, wrong, all := rand.New(rand.NewPCG(1, 2)), 0, forms(t, name)
	for _, form := range all {
		told := false
		for i := range draws {
			s, values := fill(r, form)
			lead := []string{"", "ok\n"}[i%2]
			got := starred(lead + s + "\nnext line")[len(lead):]
			isWrong := innocent && got[:len(s)] != s || !strings.HasSuffix(got, "\nnext line")
			for _, v := range values {
				isWrong = isWrong || !innocent && strings.ContainsAny(got[v.Start:v.End], alnum)
			}
			if isWrong {
				if wrong++; !told {
					t.Logf("%q became %q", s, got[:len(s)])
				}
				told = true
			}
		}
	}
	if t.Logf("%s: %d wrong of %d texts in %d forms", name, wrong, draws*len(all), len(all)); wrong > most {
		t.Errorf("at most %d may be wrong", most)
	}
}

func TestCorpus(t *testing.T) {
	t.Run("forms", func(t *testing.T) { measure(t, "forms", false, 0) })
	t.Run("keys", func(t *testing.T) { measure(t, "keys", false, 0) })
	t.Run("innocent", func(t *testing.T) { measure(t, "innocent", true, 0) })
	// This part is a measure, not a specification. To mend a form in it, move that to the others and write a new one.
	t.Run("unseen", func(t *testing.T) { measure(t, "unseen", false, 103) })
	t.Run("unseen-innocent", func(t *testing.T) { measure(t, "unseen-innocent", true, 0) })
}

func TestWhatACutLeavesOfASecretIsFound(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, form := range []string{
		"see postgres://app:‹plain›", "use sk-ant-api03-‹alnum 95›", "ghp_‹alnum 36›", "API_KEY=‹token›", `{"password": "‹plain›`, "curl -u ann:‹plain›", "Bearer ‹alnum 40›", "eyJ‹alnum 40›",
	} {
		s, values := fill(r, form)
		for _, mark := range []string{"…", "… (fork)", "...", "\n[… shortened …]\n"} {
			for cut := values[0].Start + 3; cut <= len(s); cut++ {
				if got := starred(s[:cut] + mark); strings.ContainsAny(got[values[0].Start:cut], alnum) {
					t.Errorf("%q became %q", s[:cut]+mark, got)
				}
			}
		}
	}
}

func FuzzFind(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	var seeds []string
	for _, form := range append(forms(f, "forms"), forms(f, "innocent")...) {
		s, _ := fill(r, form)
		seeds = append(seeds, s)
	}
	fuzzseed.Add(f, 200, seeds...)
	f.Fuzz(checkSpans)
}

func checkSpans(t *testing.T, s string) {
	for _, spans := range [][]Span{Find(s), Orphans(s)} {
		end := -1
		for _, span := range spans {
			if span.Start <= end || span.End <= span.Start || span.End > len(s) {
				t.Fatalf("%q has the spans %v", s, spans)
			}
			end = span.End
		}
	}
}

func TestAFormMayEndOrBeginAnywhere(t *testing.T) {
	r, all := rand.New(rand.NewPCG(9, 10)), append(forms(t, "forms"), forms(t, "innocent")...)
	for _, form := range all {
		s, _ := fill(r, form)
		for i := range len(s) {
			other, _ := fill(r, all[r.IntN(len(all))])
			checkSpans(t, s[:i])
			checkSpans(t, s[i:])
			checkSpans(t, s[:i]+other[r.IntN(len(other)):])
			checkSpans(t, s[:i]+strings.Repeat(s[i:i+1], glance-8+r.IntN(16))+s[i:])
		}
	}
}

// BenchmarkFind repeats each start of a form, since a finder does most work on what it almost accepts.
// It reports the slowest text, and how much longer that takes at ten times the size.
func BenchmarkFind(b *testing.B) {
	r := rand.New(rand.NewPCG(7, 8))
	timed := func(piece string, size int) float64 {
		s := strings.Repeat(piece, size/len(piece))
		start := b.Elapsed()
		Find(s)
		return float64(b.Elapsed()-start) / float64(len(s))
	}
	pieces := []string{"a…", "eyJ", "eyJ-", "key", "key=", "key=\"", "://a:", " -p", "sk-", "data:\n", "\x1b[", "cookie:a=", "token:\n", "key aB1cD2fG3hJ4kL5mN6pQ "}
	for _, form := range append(forms(b, "forms"), forms(b, "keys")...) {
		s, values := fill(r, form)
		pieces = append(pieces, s, s[:max(1, values[0].Start)])
	}
	var slowest string
	var most float64
	for b.Loop() {
		for _, piece := range pieces {
			if took := min(timed(piece, 100<<10), timed(piece, 100<<10)); took > most {
				slowest, most = piece, took
			}
		}
	}
	b.StartTimer()
	b.Logf("the slowest repeats %q", slowest)
	b.ReportMetric(most, "worst-ns/byte")
	b.ReportMetric(10*timed(slowest, 1000<<10)/most, "ten-times-ratio")
}
