package engine

import (
	"sync/atomic"

	"github.com/paddock-zk/paddock/engine/arena"
)

// pins keeps deleted nodes in memory while a reader lists a cloned directory outside its lock.
//
// Readers count themselves in one of two phases. A deleted node is freed once each count has been
// seen at zero. New readers join only the current phase, so the other one drains even if listings
// overlap for ever.
type pins struct {
	phase   atomic.Uint32
	readers [2]atomic.Int32

	// The writer's: nodes deleted in this phase, and in the one before.
	recent, older []arena.Ref
}

// pin must be called under the lock that keeps the nodes to be listed from being deleted.
func (p *pins) pin() (phase uint32) {
	phase = p.phase.Load()
	p.readers[phase].Add(1)
	return phase
}

func (p *pins) unpin(phase uint32) { p.readers[phase].Add(-1) }

// free frees a node that has left its directory, now or once no clone can hold it.
func (p *pins) free(memory *arena.Arena, n *node) {
	if p.readers[0].Load() == 0 && p.readers[1].Load() == 0 {
		memory.Free(n.ref(), n.blockBytes())
		return
	}
	p.recent = append(p.recent, n.ref())
}

// collect frees what has waited long enough.
func (p *pins) collect(memory *arena.Arena) {
	if len(p.recent)+len(p.older) == 0 {
		return
	}
	if other := 1 - p.phase.Load(); p.readers[other].Load() == 0 {
		for _, ref := range p.older {
			memory.Free(ref, nodeAt(ref).blockBytes())
		}
		p.older, p.recent = p.recent, nil
		p.phase.Store(other)
	}
}
