// Package zookeeper reads and writes ZooKeeper's own snapshots, logs and data directories.
//
// ZooKeeper copies its tree while transactions go on, and records nothing about when each node was
// copied, so Paddock's exact replay cannot serve. The nodes go into an Image, where the transactions are
// replayed without checks, and only the result becomes a tree. The other way, a tree that stands still
// is written, which is exact and needs no replay.
//
// The body of a snapshot, in the encoding of package proto:
//
//	sessions   vector of (id int64 | timeout int32)
//	ACL table  vector of (id int64 | ACL); id -1 is the open ACL and is not listed
//	nodes      path | data | ACL id, czxid, mzxid, ctime, mtime int64 | version, cversion, aversion int32 |
//	           owner, pzxid int64
//	end        the path "/"
//
// The root comes first, under the empty path, and parents precede their children. The stored cversion
// counts only creations. After a SNAP packet, the body is followed by a signature.
package zookeeper

import (
	"math"

	"github.com/paddock-zk/paddock/engine"
)

const (
	rootPath      = "/"
	endOfNodes    = "/"
	snapSignature = "BenWasHere"
	openACLID     = int64(-1)

	// nodeTailBytes is what follows a node's data.
	nodeTailBytes = 7*8 + 3*4
)

// A node's stored owner is zero, a session, or one of these.
const (
	containerOwner = math.MinInt64
	ttlOwner       = -1 << 56 // plus the TTL in ms
	maxTTLMs       = 1<<40 - 1
)

func isTTLOwner(owner int64) bool { return owner > ttlOwner && owner <= ttlOwner+maxTTLMs }

// isOldTTLOwner recognises the form of ZooKeeper 3.5.3, in an owner that is no open session.
func isOldTTLOwner(owner int64) bool {
	return owner > containerOwner && owner <= containerOwner+maxTTLMs
}

func storedOwner(r *engine.Record) int64 {
	switch {
	case r.Container:
		return containerOwner
	case r.TTLMs != 0:
		return ttlOwner + r.TTLMs
	}
	return int64(r.Session)
}
