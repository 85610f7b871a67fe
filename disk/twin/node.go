package twin

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const sectorBytes = 512

// A node is a file or a directory. Each has what a process sees, what the disk holds, and the
// changes that lie between the two.
type node struct {
	data, durableData []byte
	writes            []write

	names, durableNames map[string]*node // nil for a file
	links               []link
}

// A write is one version of one sector, or with no bytes, a truncation to offset.
type write struct {
	offset int
	bytes  []byte
}

// A link removes the name from and gives node the name to. Either may be empty.
type link struct {
	from, to string
	node     *node
}

func newDir() *node { return &node{names: map[string]*node{}, durableNames: map[string]*node{}} }

func (n *node) isDir() bool { return n.names != nil }

func resize(data []byte, size int) []byte {
	return append(data[:min(size, len(data))], make([]byte, max(0, size-len(data)))...)
}

func (w write) apply(data []byte) []byte {
	if w.bytes == nil {
		return resize(data, w.offset)
	}
	data = resize(data, max(len(data), w.offset+len(w.bytes)))
	copy(data[w.offset:], w.bytes)
	return data
}

func (l link) apply(names map[string]*node) {
	delete(names, l.from)
	if l.to != "" {
		names[l.to] = l.node
	}
}

func (n *node) write(bytes []byte, offset int) {
	if len(bytes) == 0 {
		return
	}
	n.data = write{offset, bytes}.apply(n.data)
	for at := offset - offset%sectorBytes; at < offset+len(bytes); at += sectorBytes {
		n.writes = append(n.writes, write{at, slices.Clone(n.data[at:min(at+sectorBytes, len(n.data))])})
	}
}

func (n *node) truncate(size int) {
	n.data = resize(n.data, size)
	n.writes = append(n.writes, write{offset: size})
}

func (n *node) link(l link) {
	l.apply(n.names)
	n.links = append(n.links, l)
}

// flush stores the changes that keep picks, and forgets the others.
func (n *node) flush(keep func() bool) {
	for _, w := range n.writes {
		if keep() {
			n.durableData = w.apply(n.durableData)
		}
	}
	if keep() { // The size can reach the disk ahead of the bytes.
		n.durableData = resize(n.durableData, len(n.data))
	}
	for _, l := range n.links {
		if keep() {
			l.apply(n.durableNames)
		}
	}
	n.writes, n.links = nil, nil
}

func keepAll() bool { return true }

// keepSome draws the odds first, so that losing all, none or just one of many changes is common.
func keepSome(r *rand.Rand) func() bool {
	odds := []float64{0, 0.5, 0.5, 0.9, 1}[r.IntN(5)]
	return func() bool { return r.Float64() < odds }
}

func (n *node) crash(r *rand.Rand, seen map[*node]bool) {
	if seen[n] {
		return
	}
	seen[n] = true
	n.flush(keepSome(r))
	n.data, n.names = slices.Clone(n.durableData), maps.Clone(n.durableNames)
	for _, name := range slices.Sorted(maps.Keys(n.names)) {
		n.names[name].crash(r, seen)
	}
}

func (n *node) usedBytes() int64 {
	used := int64(len(n.data))
	for _, child := range n.names {
		used += child.usedBytes()
	}
	return used
}
