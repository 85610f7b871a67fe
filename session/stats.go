package session

import (
	"sync"
	"sync/atomic"
	"time"
)

// Stats count packets, and time requests from being taken in to their reply being ready.
type Stats struct {
	Received, Sent                       int64
	Answered                             int64
	MinLatency, MaxLatency, TotalLatency time.Duration
}

// answered counts n requests that took the same time.
func (s *Stats) answered(n int, latency time.Duration) {
	latency = max(latency, 0) // the writer reads its clock once per batch
	s.merge(&Stats{
		Sent: int64(n), Answered: int64(n),
		MinLatency: latency, MaxLatency: latency, TotalLatency: time.Duration(n) * latency,
	})
}

func (s *Stats) merge(other *Stats) {
	if other.Answered > 0 && (s.Answered == 0 || other.MinLatency < s.MinLatency) {
		s.MinLatency = other.MinLatency
	}
	s.MaxLatency = max(s.MaxLatency, other.MaxLatency)
	s.Received += other.Received
	s.Sent += other.Sent
	s.Answered += other.Answered
	s.TotalLatency += other.TotalLatency
}

// shardedStats spreads connections over many counters, so that the read path has no shared one.
type shardedStats struct {
	next   atomic.Uint32
	shards [64]statsShard
}

type statsShard struct {
	mu    sync.Mutex
	stats Stats
	_     [64]byte // keeps neighbours off this cache line
}

func (ss *shardedStats) pick() *statsShard { return &ss.shards[ss.next.Add(1)%uint32(len(ss.shards))] }

// add moves a connection's recent counts into the shard.
func (sh *statsShard) add(recent *Stats) {
	sh.mu.Lock()
	sh.stats.merge(recent)
	sh.mu.Unlock()
	*recent = Stats{}
}

// Stats returns the totals of all connections, past and present.
func (s *Service) Stats() (total Stats) {
	for i := range s.stats.shards {
		sh := &s.stats.shards[i]
		sh.mu.Lock()
		total.merge(&sh.stats)
		sh.mu.Unlock()
	}
	return total
}
