package catalog

import (
	"slices"

	"github.com/threadls/threadls/session/internal/index"
)

const (
	// writers is how many shards are written at once.
	writers = 2
	// shardSize is the bytes of history from which a shard takes no new session. It
	// bounds the work of a delete, but each shard adds a little to every search.
	shardSize = 64 << 20
)

// An allotter gives new sessions their keys.
type allotter struct {
	shards []shardUse
	added  [writers]int64 // The bytes that each writer has been given.
}

type shardUse struct {
	keys int64 // The keys from here on are free.
	size int64
}

func (a *allotter) use(shard int) *shardUse {
	for len(a.shards) <= shard {
		a.shards = append(a.shards, shardUse{})
	}
	return &a.shards[shard]
}

func (a *allotter) survey(records map[name]*record) {
	for _, r := range records {
		use := a.use(index.ShardOf(r.Key))
		use.keys, use.size = max(use.keys, r.Key%index.ShardKeys+1), use.size+r.size()
	}
}

// allot returns a key for the writer that has least to do. Every other shard is that writer's, and it takes the first with room.
func (a *allotter) allot(size int64) int64 {
	writer := slices.Index(a.added[:], slices.Min(a.added[:]))
	shard := writer
	for a.use(shard).size >= shardSize || a.use(shard).keys >= index.ShardKeys {
		shard += writers
	}
	use := a.use(shard)
	use.keys, use.size, a.added[writer] = use.keys+1, use.size+size, a.added[writer]+size
	return int64(shard)*index.ShardKeys + use.keys - 1
}
