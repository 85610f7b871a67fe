package engine

import (
	"iter"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

const (
	// prefetchPaths is how far the writer looks ahead. What it fetches must still be in the cache when used.
	prefetchPaths  = 64
	cacheLineBytes = 64
)

// A prefetcher brings nodes into the cache ahead of their turn. Finding one takes four dependent loads:
// stripe, slot, node and data. One node at a time, those misses are a third of a write's cost. Taken
// a level at a time across many nodes, they overlap.
type prefetcher struct {
	count   int
	stripes [prefetchPaths]*stripe
	hashes  [prefetchPaths]uint64
	sum     uint64 // of what was loaded, so that the compiler keeps the loads
}

// Prefetching yields a batch's transactions, and readies their nodes ahead of them. Only the writer may call it.
func (t *Tree) Prefetching(batch proto.Batch) iter.Seq[proto.Txn] {
	return func(yield func(proto.Txn) bool) {
		rest, ready := batch.Bytes, 0
		for txn := range batch.All {
			if ready == 0 {
				ready = t.Prefetch(rest, proto.TxnHeaderBytes)
				rest = rest[ready:]
			}
			if ready -= proto.LengthBytes + len(txn); !yield(txn) {
				return
			}
		}
	}
}

// Prefetch readies the nodes that the first of some frames name, and returns the length of those frames.
// Each has a header that ends with its opcode, and then usually a path. Only the writer may call it.
func (t *Tree) Prefetch(frames []byte, headerBytes int) int {
	p, all := &t.ahead, proto.NewReader(frames)
	for p.count = 0; p.count < prefetchPaths && all.Len() > 0; {
		r := proto.NewReader(all.Bytes())
		if r.Take(headerBytes - 4); proto.Op(r.Int32()) != proto.OpMulti && r.Len() > 0 {
			k := t.key(r.Bytes())
			p.stripes[p.count], p.hashes[p.count] = &t.stripes[k.stripe], k.hash
			p.count++
		}
	}
	if p.count > 1 {
		p.load()
	}
	return len(frames) - all.Len()
}

func (p *prefetcher) load() {
	stripes, sum := p.stripes[:p.count], p.sum
	for _, s := range stripes {
		sum += uint64(s.nodes.count)
	}
	for i, s := range stripes {
		if s.nodes.count > 0 {
			sum += uint64(s.nodes.slots[s.nodes.home(p.hashes[i])])
		}
	}
	var found [prefetchPaths]*node
	nodes := found[:0]
	for i, s := range stripes {
		if n := s.nodes.guess(p.hashes[i]); n != nil {
			nodes = append(nodes, n)
		}
	}
	for _, n := range nodes {
		sum += touch(n.ref(), nodeHeaderBytes+1)
	}
	for _, n := range nodes {
		if n.dataLen > 0 {
			sum += touch(n.dataRef, min(n.dataBytes(), 2*cacheLineBytes)) // the processor streams the rest
		}
	}
	p.sum = sum
}

// touch loads every cache line of a block that is no longer than two.
func touch(block arena.Ref, size int) uint64 {
	b := block.Bytes(size)
	return uint64(b[0] + b[size/2] + b[size-1])
}
