package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

func (l *loader) settleEnsemble(m *proto.Membership, voters int) {
	myid, err := l.readMyID()
	if err == nil && myid == nil {
		err = fmt.Errorf("%s is missing: in an ensemble, that file must hold the ID of this server's server.ID line",
			printable(l.myIDPath()))
	}
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	i := slices.IndexFunc(l.members, func(m member) bool { return m.ID == l.ServerID })
	if i < 0 {
		l.fail(myid, fmt.Errorf("expected an id from the list of servers, but there is no line server.%d", l.ServerID))
		return
	}
	self := l.members[i]
	l.Membership = m
	l.settleClientOfLine(self, true)
	l.checkSessionByte(myid)
	if s := l.chosen["reconfigEnabled"]; s != nil && strings.EqualFold(s.value, "true") {
		l.fail(s, errors.New("refusing to start: Paddock does not have reconfig yet, and would miss a change of "+
			"membership. Set it to false on every server, or keep ZooKeeper for this ensemble"))
	}
	if s := l.chosen["peerType"]; l.given("peerType") && strings.EqualFold(s.value, "observer") != self.Observer {
		l.warn(s, "has no effect, as in ZooKeeper: the role comes from %s", self.line)
	}
	if voters%2 == 0 && len(m.Groups) == 0 {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %d participants survive no more failures than %d; "+
			"use an odd number", l.source, voters, voters-1))
	}
	if j := slices.IndexFunc(l.members, isWildcard); j >= 0 && !isWildcard(self) {
		l.warn(l.members[j].line, "has a wildcard address, which suits only a server's own line; check %s", myid)
	}
}

func isWildcard(m member) bool { return everyAddress(m.Peers[0].Host) }

// checkSessionByte keeps two servers from handing out the same session id.
func (l *loader) checkSessionByte(myid *setting) {
	const reason = "a session id has room for only the low byte"
	for _, other := range l.members {
		if other.ID != l.ServerID && uint8(other.ID) == uint8(l.ServerID) {
			l.fail(myid, fmt.Errorf("expected ids of at most 255: %s, and that of server.%d is the same", reason, other.ID))
			return
		}
	}
	if l.ServerID > math.MaxUint8 {
		l.warn(myid, "is above 255, and %s, %d", reason, uint8(l.ServerID))
	}
}

// checkPorts finds ports that cannot all be opened. It compares hosts as written, since it looks up no names.
func (l *loader) checkPorts() {
	owners := map[proto.Endpoint]*setting{}
	for _, m := range l.members {
		for _, p := range m.Peers {
			if addr, err := netip.ParseAddr(p.Host); err == nil {
				p.Host = addr.Unmap().String()
			}
			p.Host = strings.ToLower(p.Host)
			if err := l.claim(owners, m, p); err != nil {
				l.fail(m.line, err)
				break
			}
		}
	}
}

func (l *loader) claim(owners map[proto.Endpoint]*setting, m member, p proto.Peer) error {
	for _, at := range []proto.Endpoint{p.Quorum(), p.Election()} {
		sameHost := l.client.Host == "" || everyAddress(at.Host) || strings.EqualFold(l.client.Host, at.Host)
		switch {
		case at.Port == 0:
			return errors.New("expected ports from 1 up, at which the other servers can reach this one")
		case owners[at] != nil:
			return fmt.Errorf("expected an address and port of its own, but %s has %s too", owners[at].origin, at)
		case m.ID == l.ServerID && at.Port == l.client.Port && sameHost:
			return fmt.Errorf("expected other ports than the client port, %d", at.Port)
		}
		owners[at] = m.line
	}
	return nil
}
