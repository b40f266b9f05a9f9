package highlight

import (
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
)

func FuzzThePiecesAreTheCode(f *testing.F) {
	fuzzseed.Add(f, 20, "func water(litres int) { /* daily */ return `wet` + \"bed\\n\" } // 1.5", "# plant\nif [ -f 'bed' ]; then echo $HOME; fi", "-weeds\n+basil\n@@ -1 +1 @@")
	f.Fuzz(func(t *testing.T, code string) {
		for language := range lexers() {
			var all strings.Builder
			for _, piece := range Pieces(language, code) {
				all.WriteString(piece)
			}
			if all.String() != code {
				t.Errorf("as %s, %q has become %q", language, code, &all)
			}
		}
	})
}
