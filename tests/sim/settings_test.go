package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
)

const (
	tickInterval      = 100 * ms
	minSessionTimeout = 12 * tickInterval // the least that a server pairs with that tick
)

// settings are what stays the same for a world's life.
type settings struct {
	membership                     *proto.Membership
	failover, initLimit, syncLimit time.Duration
	limits                         quorum.Limits
	segmentBytes, snapshotBytes    int64
	backlogBytes                   int           // above it a server is congested
	latency, diskTime              time.Duration // the most that a packet and a job usually take
}

func members(voters, observers int) *proto.Membership {
	m := new(proto.Membership)
	for i := 1; i <= voters+observers; i++ {
		peer := proto.Peer{Host: fmt.Sprint("s", i), QuorumPort: 2888, ElectionPort: 3888}
		m.Members = append(m.Members, proto.Member{ID: int64(i), Peers: []proto.Peer{peer}, Observer: i > voters})
	}
	return m
}

// defaults are those of a real server, on fast hardware.
func defaults(voters, observers int) settings {
	return settings{
		membership: members(voters, observers), failover: 1500 * ms, initLimit: 20 * time.Second,
		syncLimit: 10 * time.Second, limits: quorum.DefaultLimits, backlogBytes: math.MaxInt, latency: 500 * us, diskTime: ms,
	}
}

// randomSettings makes every bound small enough to be reached in a few seconds.
func randomSettings(r *rand.Rand) settings {
	voters := pick(r, 3, 3, 5)
	s := settings{
		membership: members(voters, pick(r, 0, 1, 1, 2)),
		failover:   pick(r, 800*ms, 1500*ms), initLimit: 4 * time.Second, syncLimit: 2 * time.Second,
		limits: quorum.Limits{
			CacheBytes: pick(r, 0, 500, 1<<20), WindowBytes: pick(r, 1, 600, 1<<20), BatchBytes: pick(r, 200, 2000, 64<<10),
			DiffBytes: pick[int64](r, 0, 4000, 1<<20), EpochTxns: pick[uint32](r, 30, 1<<20, 1<<20, 1<<20),
		},
		segmentBytes: pick[int64](r, 500, 4000), snapshotBytes: pick[int64](r, 3000, 12_000, 12_000, 1<<20, 1<<20, 1<<20),
		backlogBytes: pick(r, 100, math.MaxInt, math.MaxInt),
		latency:      pick(r, 200*us, 2*ms, 10*ms), diskTime: pick(r, 200*us, 5*ms, 30*ms),
	}
	if s.snapshotBytes < 1<<20 { // a snapshot goes in pieces of this size, and even an empty one has kilobytes
		s.limits.BatchBytes = max(s.limits.BatchBytes, 2000)
	}
	if m := s.membership; voters == 5 {
		switch r.IntN(6) {
		case 0:
			m.Groups = map[int64][]int64{1: {1, 2, 3}, 2: {4}, 3: {5}}
		case 1:
			m.Groups, m.Weights = map[int64][]int64{1: {1, 2, 3, 4, 5}}, map[int64]int64{1: 2, 5: 0}
		}
	}
	return s
}
