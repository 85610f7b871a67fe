package proto

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Membership is an ensemble's servers and its rule for a quorum. Without groups a quorum is more
// than half of the voters. With them it holds more than half of the weight in more than half of the
// groups that have any.
type Membership struct {
	Members []Member          // by id
	Groups  map[int64][]int64 // the ids in each group; if there are any, every voter is in exactly one
	Weights map[int64]int64   // by member id; only with groups
}

// Member returns the member with this id.
func (m *Membership) Member(id int64) (Member, bool) {
	for i := range m.Members {
		if m.Members[i].ID == id {
			return m.Members[i], true
		}
	}
	return Member{}, false
}

// Votes reports whether id is a member and not an observer.
func (m *Membership) Votes(id int64) bool {
	member, ok := m.Member(id)
	return ok && !member.Observer
}

// Weight returns the weight of a voter, which is 1 unless set, and 0 for any other id.
func (m *Membership) Weight(id int64) int64 {
	if !m.Votes(id) {
		return 0
	}
	if weight, ok := m.Weights[id]; ok {
		return weight
	}
	return 1
}

// IsQuorum reports whether the servers for which has is true are a quorum. It asks only about
// voters, in no fixed order, and does not allocate.
func (m *Membership) IsQuorum(has func(id int64) bool) bool {
	var all majority
	if len(m.Groups) == 0 {
		for i := range m.Members {
			if member := &m.Members[i]; !member.Observer {
				all.count(1, has(member.ID))
			}
		}
		return all.reached()
	}
	for _, ids := range m.Groups {
		var group majority
		for _, id := range ids {
			if weight := m.Weight(id); weight > 0 {
				group.count(weight, has(id))
			}
		}
		if group.total > 0 {
			all.count(1, group.reached())
		}
	}
	return all.reached()
}

type majority struct{ held, total int64 }

func (m *majority) count(weight int64, held bool) {
	m.total += weight
	if held {
		m.held += weight
	}
}

func (m *majority) reached() bool { return m.held > m.total/2 }

// String returns the text that ZooKeeper sends in notifications and keeps in /zookeeper/config. Its
// version is 0, as in every ensemble that has reconfiguration turned off.
func (m *Membership) String() string {
	var text strings.Builder
	for _, member := range m.Members {
		fmt.Fprintf(&text, "server.%d=%s\n", member.ID, member.line())
	}
	for _, group := range slices.Sorted(maps.Keys(m.Groups)) {
		var ids []string
		for _, id := range m.Groups[group] {
			ids = append(ids, strconv.FormatInt(id, 10))
		}
		fmt.Fprintf(&text, "group.%d=%s\n", group, strings.Join(ids, ":"))
	}
	for _, member := range m.Members {
		if _, set := m.Weights[member.ID]; set || len(m.Groups) > 0 && !member.Observer {
			fmt.Fprintf(&text, "weight.%d=%d\n", member.ID, m.Weight(member.ID))
		}
	}
	return text.String() + "version=0"
}

// line returns the right side of the member's line, with nothing left to a default.
func (m *Member) line() string {
	var peers []string
	for _, p := range m.Peers {
		peers = append(peers, fmt.Sprintf("%v:%d", p.Quorum(), p.ElectionPort))
	}
	role := ":participant"
	if m.Observer {
		role = ":observer"
	}
	line := strings.Join(peers, "|") + role
	if m.Client == nil {
		return line
	}
	client := *m.Client
	if client.Host == "" {
		client.Host = "0.0.0.0"
	}
	return line + ";" + client.String()
}

// Quorum returns the address at which the member takes learners when it leads.
func (p Peer) Quorum() Endpoint { return Endpoint{p.Host, p.QuorumPort} }

// Election returns the address at which the member takes votes.
func (p Peer) Election() Endpoint { return Endpoint{p.Host, p.ElectionPort} }
