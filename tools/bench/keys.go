package bench

import (
	"math"
	"slices"
)

// zipf returns the running totals of the nodes' weights, where the k-th node weighs 1/k^skew.
// Unlike rand.Zipf, it allows the skews of 1 and less that real loads have.
func zipf(nodes int, skew float64) []float64 {
	totals, total := make([]float64, nodes), 0.0
	for n := range totals {
		total += math.Pow(float64(n+1), -skew)
		totals[n] = total
	}
	return totals
}

// draw steps Knuth's 64-bit linear congruential generator. Its high bits are random enough to pick nodes, and
// unlike those of math/rand it is inlined.
func (m *model) draw() uint64 {
	m.random = m.random*6364136223846793005 + 1442695040888963407
	return m.random
}

// below returns a random number under n.
func (m *model) below(n int) int { return int(m.draw() >> 32 * uint64(n) >> 32) }

// pick returns any node.
func (m *model) pick() int32 {
	if m.popularity == nil {
		return int32(m.below(m.Nodes))
	}
	return m.pickPopular()
}

func (m *model) pickPopular() int32 {
	share := float64(m.draw()>>11) / (1 << 53)
	n, _ := slices.BinarySearch(m.popularity, share*m.popularity[m.Nodes-1])
	return int32(n)
}

// pickOwn returns one of the nodes that s writes. With a skew, it is the session's own neighbour of any node.
func (m *model) pickOwn(s *session) int32 {
	owned := (m.Nodes - s.index + m.Sessions - 1) / m.Sessions
	if m.popularity == nil {
		return int32(s.index + m.below(owned)*m.Sessions)
	}
	return int32(s.index + min(int(m.pickPopular())/m.Sessions, owned-1)*m.Sessions)
}
