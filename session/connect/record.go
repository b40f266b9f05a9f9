package connect

import (
	"path/filepath"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/session/internal/agent"
)

// A record may be lost: disconnecting then also removes what was empty before.
type record struct {
	Offered map[string]bool        `json:"offered"` // By agent.
	Found   map[string]agent.Found `json:"found"`   // By the folder of an agent's settings.
}

func (s *Service) recordFile() string { return filepath.Join(s.manager.Dir, "connections.json") }

func (s *Service) readRecord() record {
	data, _ := safefile.Read(s.recordFile())
	r := jsonx.Peek[record](data)
	if r.Offered == nil || r.Found == nil {
		return record{map[string]bool{}, map[string]agent.Found{}}
	}
	return r
}

func (s *Service) saveRecord(r record) error {
	return fault.OfStore(safefile.Write(s.recordFile(), jsonx.MustMarshal(r)))
}
