package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

type group struct {
	id      int64
	servers []int64
	line    *setting
}

type weight struct {
	server, votes int64
	line          *setting
}

func parseID(text string) (int64, bool) {
	id, err := strconv.ParseUint(trim(text), 10, 63)
	return int64(id), err == nil
}

func parseGroupLine(l *loader, s *setting) error {
	id, ok := parseID(strings.TrimPrefix(s.name, "group."))
	if !ok {
		return errors.New("expected the key group.G, where G is a number from 0 up")
	}
	g := group{id: id, line: s}
	for text := range strings.SplitSeq(s.value, ":") {
		server, ok := parseID(text)
		if !ok {
			return errors.New("expected server ids with colons between them, such as 1:2:3")
		}
		g.servers = append(g.servers, server)
	}
	l.groups = append(l.groups, g)
	return nil
}

func parseWeightLine(l *loader, s *setting) error {
	server, ok := parseID(strings.TrimPrefix(s.name, "weight."))
	if !ok {
		return errors.New("expected the key weight.ID, where ID is a server's")
	}
	votes, err := parseInt(s.value, "votes", 0, math.MaxInt32)
	l.weights = append(l.weights, weight{server, votes, s})
	return err
}

// membership joins the server, group and weight lines, and checks them against each other.
func (l *loader) membership() *proto.Membership {
	m := new(proto.Membership)
	lines := map[int64]member{}
	for _, server := range l.members {
		if other, taken := lines[server.ID]; taken { // as server.1 and server.01
			l.fail(server.line, fmt.Errorf("expected an id of its own, but %s has the same", other.line.origin))
		}
		lines[server.ID] = server
		m.Members = append(m.Members, server.Member)
	}
	slices.SortFunc(m.Members, func(a, b proto.Member) int { return cmp.Compare(a.ID, b.ID) })
	if len(l.groups)+len(l.weights) > 0 {
		l.addHierarchy(m, lines)
	}
	return m
}

func (l *loader) addHierarchy(m *proto.Membership, lines map[int64]member) {
	m.Groups, m.Weights = map[int64][]int64{}, map[int64]int64{}
	for _, w := range l.weights {
		if _, listed := lines[w.server]; !listed {
			l.fail(w.line, fmt.Errorf("expected a line server.%d too", w.server))
		} else if len(l.groups) == 0 {
			l.fail(w.line, errors.New("expected group lines too: a weight counts only within a group"))
		}
		m.Weights[w.server] = w.votes
	}
	grouped := map[int64]*setting{}
	for _, g := range l.groups {
		if m.Groups[g.id] != nil {
			l.fail(g.line, errors.New("expected a group number of its own"))
		}
		m.Groups[g.id] = g.servers
		for _, id := range g.servers {
			server, listed := lines[id]
			switch votes, weighed := m.Weights[id]; {
			case !listed:
				l.fail(g.line, fmt.Errorf("expected a line server.%d too", id))
			case grouped[id] != nil:
				l.fail(g.line, fmt.Errorf("expected server %d in one group only, but %s has it already",
					id, grouped[id].origin))
			case server.Observer && (!weighed || votes > 0): // ZooKeeper would wait for a vote that never comes
				l.fail(g.line, fmt.Errorf("expected only participants, but server %d is an observer", id))
			}
			grouped[id] = g.line
		}
	}
	if len(l.errs) > 0 {
		return
	}
	for _, server := range l.members {
		if !server.Observer && grouped[server.ID] == nil {
			l.fail(server.line, errors.New("expected this participant in a group, since there are group lines"))
		}
	}
	if len(l.errs) == 0 && !m.IsQuorum(m.Votes) {
		l.fail(l.groups[0].line, errors.New("expected a participant whose weight is above 0"))
	}
}
