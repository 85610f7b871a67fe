package engine

import (
	"fmt"
	"sort"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A Spread calls run once for each job, perhaps concurrently, and returns when all have ended.
type Spread func(jobs int, run func(job int))

// nodesPerJob makes a job long enough to be worth a goroutine.
const nodesPerJob = 16 << 10

// overRanges shares out consecutive items. starts[i] counts the nodes before item i, and ends with their total.
func (spread Spread) overRanges(starts []int, run func(item int)) {
	items := len(starts) - 1
	job := func(job int) {
		for i := sort.SearchInts(starts, job*nodesPerJob); i < items && starts[i] < (job+1)*nodesPerJob; i++ {
			run(i)
		}
	}
	jobs := starts[items]/nodesPerJob + 1
	if spread != nil {
		spread(jobs, job)
		return
	}
	for i := range jobs {
		job(i)
	}
}

// A family is a directory being built.
type family struct {
	parent   *node
	children []arena.Ref
	bytes    int64 // of the children's data
	reapable bool  // some child may be
}

// buildIndexes derives the directories and the reaper's index from the nodes. It groups nodes by parent
// first, so that each B-tree is built while its own nodes are in the cache. The two passes that visit
// every node are spread; those between them visit only parents.
func (t *Tree) buildIndexes(spread Spread) error {
	families, starts, err := t.groupByParent(t.pairWithParents(spread))
	if err != nil {
		return err
	}
	spread.overRanges(starts, func(i int) {
		f := &families[i]
		d := t.dirs.get(f.parent.children)
		for _, ref := range f.children {
			child := nodeAt(ref)
			child.siblings = f.parent.children
			d.add(f.parent, child)
			f.bytes += int64(child.dataBytes())
			f.reapable = f.reapable || child.reapable()
		}
	})
	for _, f := range families {
		t.directoryOf(f.parent).parent = f.parent.siblings
	}
	for _, f := range families {
		t.addUsage(f.parent.children, usage{int64(len(f.children)), f.bytes})
		for i := 0; f.reapable && i < len(f.children); i++ {
			t.reapable.add(nodeAt(f.children[i]))
		}
	}
	return nil
}

// A pair is a node and its parent, which is zero if it is missing.
type pair struct{ child, parent arena.Ref }

func (t *Tree) pairWithParents(spread Spread) []pair {
	starts := make([]int, stripeCount+1)
	for i := range t.stripes {
		starts[i+1] = starts[i] + t.stripes[i].nodes.count
	}
	pairs := make([]pair, starts[stripeCount])
	spread.overRanges(starts, func(i int) {
		own := pairs[starts[i]:starts[i]]
		for n := range t.stripes[i].nodes.all {
			p := pair{child: n.ref()}
			if n.pathLen > 1 {
				p.parent = t.find(t.key(proto.Parent(n.path()))).ref()
			}
			own = append(own, p)
		}
	})
	return pairs
}

// groupByParent is a counting sort. It gives each parent its directory, and families follow their handles.
func (t *Tree) groupByParent(pairs []pair) (families []family, starts []int, err error) {
	starts = []int{0}
	for _, p := range pairs {
		parent := nodeAt(p.parent)
		if p.parent == 0 && nodeAt(p.child).pathLen == 1 {
			continue
		}
		if p.parent == 0 || parent.lifetime == ephemeral {
			return nil, nil, fmt.Errorf("%w: node %q has no parent that may have children", ErrInconsistent, nodeAt(p.child).path())
		}
		if parent.children == 0 {
			t.directoryOf(parent)
			families, starts = append(families, family{parent: parent}), append(starts, 0)
		}
		starts[parent.children]++
	}
	children := make([]arena.Ref, len(pairs))
	for i := range families {
		starts[i+1] += starts[i]
		families[i].children = children[starts[i]:starts[i]]
	}
	for _, p := range pairs {
		if p.parent != 0 {
			f := &families[nodeAt(p.parent).children-1]
			f.children = append(f.children, p.child)
		}
	}
	return families, starts, nil
}
