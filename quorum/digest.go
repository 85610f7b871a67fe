package quorum

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// auditInterval is how often Paddock servers compare their trees.
const auditInterval = time.Second

// A digestCheck is this server's digest at a zxid that the leader chose. The leader names one that
// nobody has passed yet, so each server needs only to stop there on its way.
type digestCheck struct {
	zxid   proto.Zxid
	digest uint64
	taken  bool
}

// stopAt returns how far to apply in one go, from next on. The check's zxid may have been truncated,
// and is then passed over.
func (c *digestCheck) stopAt(next, limit proto.Zxid) proto.Zxid {
	if c.zxid >= next {
		return min(c.zxid, limit)
	}
	return limit
}

// takenAt returns the digest's zxid, or zero if there is none yet.
func (c *digestCheck) takenAt() proto.Zxid {
	if !c.taken {
		return 0
	}
	return c.zxid
}

func (n *Node) checkDigestAt(zxid proto.Zxid) {
	if zxid != n.check.zxid {
		n.check = digestCheck{zxid: zxid}
	}
	n.takeDigestIfDue()
}

func (n *Node) takeDigestIfDue() {
	if n.log.applied == n.check.zxid {
		n.check.digest, n.check.taken = n.machine.Digest(), true
	}
}

// An audit is one comparison, by the leader.
type audit struct {
	digests map[int64]uint64
	nextAt  time.Duration
	decided bool // a quorum agrees
}

func (l *leader) auditIfDue() {
	a := &l.audit
	if !l.serving || l.awake < a.nextAt {
		return
	}
	if distinct := slices.Compact(slices.Sorted(maps.Values(a.digests))); len(distinct) > 1 && !a.decided {
		l.cfg.Logger.Error("the servers' trees differ, and no majority agrees on one; all go on serving. "+
			"Bring back the missing servers, or wipe the one that is wrong",
			"zxid", l.check.zxid, "digests", fmt.Sprintf("%x", a.digests))
	}
	*a = audit{digests: map[int64]uint64{}, nextAt: l.awake + auditInterval}
	l.checkDigestAt(l.log.end())
}

// compare adds a learner's digest to the audit, and removes whoever disagrees with a quorum.
func (l *leader) compare(id int64, zxid proto.Zxid, digest uint64) {
	a, p := &l.audit, l.learnerWithID(id)
	if a.digests == nil || zxid != l.check.zxid || p == nil || p.stage != upToDate {
		return
	}
	if a.digests[id] = digest; l.check.taken {
		a.digests[l.cfg.ID] = l.check.digest
	}
	ids := slices.Sorted(maps.Keys(a.digests))
	agreeing := slices.IndexFunc(ids, func(candidate int64) bool {
		return l.cfg.Membership.IsQuorum(func(id int64) bool {
			digest, ok := a.digests[id]
			return ok && digest == a.digests[candidate]
		})
	})
	if agreeing < 0 {
		return
	}
	a.decided = true
	right := a.digests[ids[agreeing]]
	for _, id := range ids {
		if a.digests[id] == right {
			continue
		}
		delete(a.digests, id)
		if id == l.cfg.ID {
			l.diverge(zxid)
			return
		}
		if p := l.learnerWithID(id); p != nil {
			p.link.Send(&proto.Packet{Type: proto.PacketDiverged, Zxid: zxid})
			l.drop(p, "its tree differs from the majority's")
		}
	}
}

// diverge stops serving a tree that a quorum disagrees with.
func (n *Node) diverge(zxid proto.Zxid) {
	n.cfg.Logger.Error("this server's tree differs from the majority's. It stops serving, keeps its old files "+
		"and takes a fresh copy. Check its memory and disk", "zxid", zxid)
	n.diverged = true
	n.look("this server's tree is wrong")
}
