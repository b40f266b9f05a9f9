//go:build linux && agents

package bench

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	h "github.com/threadls/threadls/internal/harness"
)

// A corpus is a generated history. As in real ones, the sizes of sessions are
// log-normal, words follow Zipf's law, and most bytes are tool output.
type corpus struct {
	files   []string
	bytes   int64
	planted map[string]string // Words that occur once, and the sessions that have them.

	random *rand.Rand
	zipf   *rand.Zipf
	words  []string
}

const (
	commonWord = "error"
	rareWord   = "sporadic" // In about one session of ten.
)

func newCorpus() *corpus {
	c := &corpus{planted: map[string]string{}, random: rand.New(rand.NewPCG(1, 2))}
	c.words = strings.Fields("the to a of in is it test file " + commonWord + " value return config")
	for len(c.words) < 50_000 {
		var word []byte
		for range 2 + c.random.IntN(2) {
			word = append(word, "bcdfghklmnprstvw"[c.random.IntN(16)], "aeiou"[c.random.IntN(5)])
		}
		c.words = append(c.words, string(word))
	}
	c.words[8000] = rareWord
	c.zipf = rand.NewZipf(c.random, 1.001, 2.7, uint64(len(c.words)-1))
	return c
}

func (c *corpus) word() string { return c.words[c.zipf.Uint64()] }

func (c *corpus) about(median, sigma float64) int {
	return 1 + int(min(2000, median*math.Exp(sigma*c.random.NormFloat64())))
}

func (c *corpus) prose(median float64) string {
	words := make([]string, c.about(median, 0.8))
	for i := range words {
		words[i] = c.word()
	}
	return strings.Join(words, " ")
}

// In these, @ stands for a word and # for a number.
var (
	codeLines = []string{"func @@(ctx context.Context, @ string) error {", "\tif err := @.@(@); err != nil {", "\t\treturn fmt.Errorf(\"@ @: %w\", err)", "\t}", "\t// @ @ @ @ @", "    self.@ = @.get(\"@\", #)"}
	logLines  = []string{"internal/@/@.go:#:\t@.@(@, @)", "--- PASS: Test@/@_@ (0.#s)", "\x1b[31mfailed\x1b[0m: @ @ @ in src/@.ts:#", "#af# @ @ @ @"}
)

func (c *corpus) output(shapes []string, median float64) string {
	var b strings.Builder
	for range c.about(median, 1.1) {
		previous := ' '
		for _, r := range shapes[c.random.IntN(len(shapes))] + "\n" {
			switch {
			case r == '#':
				fmt.Fprint(&b, c.random.IntN(900))
			case r == '@' && (previous == '@' || previous == 't'): // Part of a longer name, of which there are not endlessly many.
				b.WriteString(c.words[c.random.IntN(4)])
			case r == '@':
				b.WriteString(c.word())
			default:
				b.WriteRune(r)
			}
			previous = r
		}
	}
	return b.String()
}

// fill adds turns to a session until it has a size.
func (c *corpus) fill(session *h.History, size int64) {
	for first := true; first || session.Size < size; first = false {
		session.Prompt(c.prose(25))
		for steps := c.random.IntN(16); steps > 0 && session.Size < size; steps-- {
			if c.random.IntN(2) == 0 {
				opaque := make([]byte, 650)
				for i := range opaque {
					opaque[i] = byte(c.random.Uint32())
				}
				session.Think(c.prose(35), base64.StdEncoding.EncodeToString(opaque))
			}
			switch path := fmt.Sprintf("internal/%s/%s.go", c.word(), c.word()); c.random.IntN(5) {
			case 0, 1:
				session.Run("cat "+path, c.output(codeLines, 90))
			case 2, 3:
				session.Run("go test ./"+path, c.output(logLines, 25))
			default:
				session.Create(path, c.output(codeLines, 16))
			}
		}
		session.Answer(c.prose(90)).Save()
	}
}

// generate writes a history of Codex and Claude Code into a world's home.
func generate(w *h.World, sessions int, bytes float64) *corpus {
	c := newCorpus()
	shares, sum := make([]float64, sessions), 0.0
	for i := range shares {
		shares[i] = math.Exp(1.5 * c.random.NormFloat64())
		sum += shares[i]
	}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i, share := range shares {
		session := w.NewHistory([]string{"codex", "claude"}[i%2], "/home/user/src/"+c.words[200+c.random.IntN(40)], start.Add(time.Duration(i)*20*time.Minute))
		c.fill(session, int64(bytes*share/sum))
		if i%(sessions/8+1) == 0 {
			plant := func(place string) string {
				word := fmt.Sprint("zq", place, i)
				c.planted[word] = session.ID
				return c.prose(20) + " " + word
			}
			session.Prompt(plant("prompt")).Run(plant("argument"), plant("output")).Answer(plant("answer")).Save()
		}
		c.files, c.bytes = append(c.files, session.Path), c.bytes+session.Size
	}
	return c
}
