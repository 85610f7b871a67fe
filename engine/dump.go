package engine

import (
	"fmt"
	"strings"
)

// Dump describes every session and node, derived counts included, so that two trees are equal exactly
// when their dumps are. It stops the writer meanwhile.
func (t *Tree) Dump() string {
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	var b strings.Builder
	fmt.Fprintf(&b, "zxid %v, %d nodes, %d bytes, %d reapable, digest %016x, migrating=%t, %d random passwords, %d hoarders\n",
		t.Zxid(), t.nodeCount, t.nodeBytes, t.reapable.expiring.Len()+t.reapable.unused.Len(), t.digest, t.migrating, t.randomPasswords, t.hoarders)
	for id, s := range t.Sessions() {
		fmt.Fprintf(&b, "session %v timeout=%d password=%x owns=%q\n", id, s.TimeoutMs, s.Password, t.OwnedPaths(id))
	}
	for w := t.Walk(); w.advance() != nil; {
		t.dumpNode(&b, w.at)
	}
	return b.String()
}

func (t *Tree) dumpNode(b *strings.Builder, n *node) {
	fmt.Fprintf(b, "%q data=%d:%q zxids=%v,%v,%v times=%d,%d versions=%d,%d,%d lifetime=%d:%#x acl=%x %s\n",
		n.path(), n.dataLen, n.data(), n.czxid, n.mzxid, n.pzxid, n.ctime, n.mtime, n.version, n.creates,
		n.aversion, n.lifetime, n.owner, t.acls.get(n.acl), t.usageLocked(n.path()).text())
}
