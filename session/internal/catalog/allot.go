package catalog

import "github.com/threadls/threadls/session/internal/index"

const (
	// writers is how many shards are written at once. Writing takes most of the time of indexing.
	writers = 2
	// shardSize is the bytes of history from which a shard takes no new session. It
	// bounds the work of a delete, but each shard adds a little to every search.
	shardSize = 64 << 20
)

// An allotter gives new sessions their keys.
type allotter struct{ shards []shardUse }

type shardUse struct {
	keys  int64 // The keys from here on are free.
	size  int64
	added int64 // The part of size that is still to be written.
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

// allot returns a key in one of the first shards that have room, so that each writer gets as much to do.
func (a *allotter) allot(size int64) int64 {
	best := -1
	for shard, seen := 0, 0; seen < writers; shard++ {
		if use := a.use(shard); use.size < shardSize && use.keys < index.ShardKeys {
			if seen++; best < 0 || use.added < a.shards[best].added {
				best = shard
			}
		}
	}
	use := a.use(best)
	use.keys, use.size, use.added = use.keys+1, use.size+size, use.added+size
	return int64(best)*index.ShardKeys + use.keys - 1
}
