package engine

import (
	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/proto"
)

// Digest returns a checksum of the nodes outside /zookeeper, where servers may rightly differ. It is the
// same in every process and however the tree was built. Only the writer may call it.
//
// It is a sum with four terms per node, one for each group of fields that change together. An effect
// subtracts its old term and adds the new, so creating a child does not hash the parent's data. It
// detects accidents and is no defence against forgery. Peers compare it, so the terms are protocol.
func (t *Tree) Digest() uint64 { return t.digest }

// mix folds a value into a hash. It is one-to-one in each argument, so no single field can change unseen.
func mix[T ~int32 | ~int64 | ~uint64](hash uint64, value T) uint64 {
	hash = (hash ^ uint64(value)) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xd6e8feb86659fd93
	return hash ^ hash>>32
}

// Each term starts from the path's hash plus a number of its own.
const (
	termBirth uint64 = iota
	termData
	termACL
	termChildren
)

var openACLSum = xxhash.Sum64(proto.OpenACL)

// digested reports whether the node at k counts.
func (k *key) digested() bool {
	const end = len(systemPath)
	return len(k.path) < end || string(k.path[:end]) != systemPath || len(k.path) > end && k.path[end] != '/'
}

func birthTerm(k *key, n *node) uint64 {
	if !k.digested() {
		return 0
	}
	return mix(mix(mix(mix(k.sum+termBirth, n.czxid), n.ctime), n.owner), int32(n.lifetime))
}

func dataTerm(k *key, n *node) uint64 {
	if !k.digested() {
		return 0
	}
	return mix(mix(mix(mix(mix(k.sum+termData, n.mzxid), n.mtime), n.version), n.dataLen), xxhash.Sum64(n.data()))
}

func (t *Tree) aclTerm(k *key, n *node) uint64 {
	if !k.digested() {
		return 0
	}
	sum := openACLSum
	if n.acl != 0 {
		sum = t.acls.entries.get(n.acl).sum
	}
	return mix(mix(k.sum+termACL, n.aversion), sum)
}

func childrenTerm(k *key, n *node) uint64 {
	if !k.digested() {
		return 0
	}
	return mix(mix(k.sum+termChildren, n.pzxid), n.creates)
}

func (t *Tree) allTerms(k *key, n *node) uint64 {
	return birthTerm(k, n) + dataTerm(k, n) + t.aclTerm(k, n) + childrenTerm(k, n)
}
