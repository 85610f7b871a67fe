package proto

import (
	"slices"
	"testing"
)

// ensemble has the voters 1 to n, and the observer n+1.
func ensemble(n int64) *Membership {
	m := new(Membership)
	for id := int64(1); id <= n+1; id++ {
		m.Members = append(m.Members, Member{ID: id, Peers: []Peer{{"h", uint16(id), 9}}, Observer: id > n})
	}
	return m
}

func grouped(n int64, groups map[int64][]int64, weights map[int64]int64) *Membership {
	m := ensemble(n)
	m.Groups, m.Weights = groups, weights
	return m
}

func TestIsQuorum(t *testing.T) {
	threeByThree := map[int64][]int64{1: {1, 2, 3}, 2: {4, 5, 6}, 3: {7, 8, 9}}
	for name, c := range map[string]struct {
		m       *Membership
		yes, no [][]int64
	}{
		"three": {ensemble(3), [][]int64{{1, 3}, {1, 2, 3}}, [][]int64{{}, {2}, {1, 4}, {1, 99}}},
		"four":  {ensemble(4), [][]int64{{1, 2, 4}}, [][]int64{{1, 2}, {1, 2, 5}}},
		"groups": {grouped(9, threeByThree, nil),
			[][]int64{{1, 2, 8, 9}}, [][]int64{{1, 2, 3, 4, 7, 10}}},
		"weights": {grouped(3, map[int64][]int64{1: {1, 2, 3}}, map[int64]int64{1: 3}),
			[][]int64{{1}}, [][]int64{{2, 3}}},
		"a group without weight": {grouped(2, map[int64][]int64{1: {1}, 2: {2}}, map[int64]int64{2: 0}),
			[][]int64{{1}}, [][]int64{{2}}},
	} {
		for want, sets := range map[bool][][]int64{true: c.yes, false: c.no} {
			for _, set := range sets {
				allocs := testing.AllocsPerRun(1, func() {
					if c.m.IsQuorum(func(id int64) bool { return slices.Contains(set, id) }) != want {
						t.Errorf("%s: %v: want %v", name, set, want)
					}
				})
				if allocs != 0 {
					t.Errorf("%s: %v allocations", name, allocs)
				}
			}
		}
	}
}

func TestWeight(t *testing.T) {
	m := grouped(2, map[int64][]int64{1: {1, 2}}, map[int64]int64{2: 5, 3: 5})
	for id, want := range map[int64]int64{1: 1, 2: 5, 3: 0, 4: 0} {
		if got := m.Weight(id); got != want || m.Votes(id) != (want > 0) {
			t.Errorf("server %d weighs %d, votes: %v", id, got, m.Votes(id))
		}
	}
}

func TestMembershipText(t *testing.T) {
	m := ensemble(2)
	m.Members[0].Client = &Endpoint{Port: 2181}
	m.Members[1].Peers = append(m.Members[1].Peers, Peer{"::1", 7, 8})
	const servers = "server.1=h:1:9:participant;0.0.0.0:2181\nserver.2=h:2:9|[::1]:7:8:participant\n" +
		"server.3=h:3:9:observer\n"
	if got := m.String(); got != servers+"version=0" {
		t.Errorf("got %q", got)
	}
	m.Groups, m.Weights = map[int64][]int64{4: {1, 2}}, map[int64]int64{2: 0}
	if got := m.String(); got != servers+"group.4=1:2\nweight.1=1\nweight.2=0\nversion=0" {
		t.Errorf("got %q", got)
	}
}
