package engine

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/proto"
)

// An aclTable stores each distinct ACL once, for as long as a node uses it. The open ACL is handle
// zero, so most trees never look here.
type aclTable struct {
	entries handles[aclEntry]
	byBytes map[string]handle
}

type aclEntry struct {
	acl   proto.ACL // immutable, so it may be kept after the entry is dropped
	sum   uint64    // of acl, for the digest
	users int
}

func isOpen(acl proto.ACL) bool { return bytes.Equal(acl, proto.OpenACL) }

func (at *aclTable) get(h handle) proto.ACL {
	if h == 0 {
		return proto.OpenACL
	}
	return at.entries.get(h).acl
}

// stable returns acl in bytes that never change.
func (at *aclTable) stable(acl proto.ACL) proto.ACL {
	if isOpen(acl) {
		return proto.OpenACL
	}
	if h, ok := at.byBytes[string(acl)]; ok {
		return at.get(h)
	}
	return bytes.Clone(acl)
}

func (at *aclTable) acquire(acl proto.ACL) handle {
	if isOpen(acl) {
		return 0
	}
	h, ok := at.byBytes[string(acl)]
	if !ok {
		if at.byBytes == nil {
			at.byBytes = map[string]handle{}
		}
		h = at.entries.add(aclEntry{acl: bytes.Clone(acl), sum: xxhash.Sum64(acl)})
		at.byBytes[string(acl)] = h
	}
	at.entries.get(h).users++
	return h
}

func (at *aclTable) release(h handle) {
	if h == 0 {
		return
	}
	entry := at.entries.get(h)
	if entry.users--; entry.users == 0 {
		delete(at.byBytes, string(entry.acl))
		at.entries.drop(h)
	}
}
