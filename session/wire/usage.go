package wire

// UsageQuery says what to report of the model calls in all history.
type UsageQuery struct {
	By       UsageGrouping `json:"by,omitempty"`       // What a row is. By default a day.
	Since    string        `json:"since,omitempty"`    // The first day, as in 2026-03-01, today or yesterday; the last days with today, as in 7d; an age, as in 12h; or an RFC 3339 time.
	Until    string        `json:"until,omitempty"`    // The last day, or a time, in the same forms.
	Agent    string        `json:"agent,omitempty"`    // Only this agent's calls.
	TimeZone string        `json:"timeZone,omitempty"` // That of the days, such as Europe/Berlin. By default the client's TZ, or else the system's.
	Table    bool          `json:"table,omitzero"`     // Also give the report in words, ready to lay out.
	InArchive
}

// UsageGrouping is what the rows of a report stand for.
type UsageGrouping string

// The groupings.
const (
	ByDay     UsageGrouping = "day"
	ByAgent   UsageGrouping = "agent"
	ByModel   UsageGrouping = "model"
	ByProject UsageGrouping = "project"
	BySession UsageGrouping = "session" // With its subagents.
	ByMachine UsageGrouping = "machine" // Only in the archive.
	ByUser    UsageGrouping = "user"    // Only in the archive.
)

// UsageGroupings returns those of this machine's history, or of the archive.
func UsageGroupings(inArchive bool) []UsageGrouping {
	groupings := []UsageGrouping{ByDay, ByAgent, ByModel, ByProject, BySession}
	if inArchive {
		return append(groupings, ByMachine, ByUser)
	}
	return groupings
}

// UsageReport is what was spent on models.
type UsageReport struct {
	By         UsageGrouping `json:"by"`               // What a row is.
	Rows       []UsageRow    `json:"rows"`             // Days from the oldest, and other rows from the dearest. One with no call is left out.
	Total      Spent         `json:"total"`            // Of all rows. It always has a cost.
	TimeZone   string        `json:"timeZone"`         // That of the days.
	PricesDate string        `json:"pricesDate"`       // The day on which the shipped prices were current.
	Table      []UsageLine   `json:"table,omitempty"`  // If it was asked for: the headings, a line for each row, and the total.
	Notes      []string      `json:"notes"`            // Sentences to show below the figures.
	Notice     string        `json:"notice,omitempty"` // Something to tell the user once.
}

// UsageRow is one row of a report.
type UsageRow struct {
	Key   string `json:"key"`   // A day as in 2026-03-01, an agent, a model, a project's folder or remote, a session's id, a user or user@machine. If no record tells, it is `unknown`.
	Label string `json:"label"` // The same for people, on one line.
	Spent
}

// UsageLine is one line of a report's table.
type UsageLine struct {
	Cells []string `json:"cells"`        // A label, input, cache reads, cache writes, output and cost.
	Bar   float64  `json:"bar,omitzero"` // The length of its bar in a chart, where the longest is 1.
}

// Spent is the tokens of some model calls, and an estimate of their cost.
type Spent struct {
	InputTokens       int64    `json:"inputTokens"`        // All input, cached or not.
	CachedInputTokens int64    `json:"cachedInputTokens"`  // The part of the input that was read from a cache.
	CacheWriteTokens  int64    `json:"cacheWriteTokens"`   // The part of the input that was written to a cache.
	OutputTokens      int64    `json:"outputTokens"`       // All output, reasoning included.
	CostUSD           *float64 `json:"costUsd,omitzero"`   // At API prices, without the unpriced models. A row that has only those has none.
	Unpriced          []string `json:"unpriced,omitempty"` // The models whose tokens are counted, but have no price.
}

// Dollars returns the cost, or 0 if there is none.
func (s Spent) Dollars() float64 {
	if s.CostUSD == nil {
		return 0
	}
	return *s.CostUSD
}
