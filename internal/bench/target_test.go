//go:build linux && agents

package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
)

func TestMain(m *testing.M) {
	h.OnDisk = true
	h.Main(scored{m})
}

// missed has a line for each target that a benchmark has missed. Benchmarks run one at a time.
var missed []string

// atMost reports a figure beside its target in docs/performance.md. A miss fails
// the run at its end, since a benchmark that fails prints none of its figures.
func atMost(b *testing.B, got, target float64, unit string) {
	b.ReportMetric(got, unit)
	b.ReportMetric(target, "target-"+unit)
	if got > target || math.IsNaN(got) {
		missed = append(missed, fmt.Sprintf("MISSED %s: %.4g %s, where the target is %.4g\n", b.Name(), got, unit, target))
	}
}

// scored runs the benchmarks, and then lists the missed targets.
type scored struct{ m *testing.M }

func (s scored) Run() int {
	code := s.m.Run()
	if len(missed) == 0 {
		return code
	}
	fmt.Print(strings.Join(missed, ""))
	return max(code, 1)
}
