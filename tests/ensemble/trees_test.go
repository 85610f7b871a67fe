package ensemble

import (
	"hash/crc32"
	"path"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

// A tree is what a client can read of every node, by path.
type tree map[string]node

type node struct {
	proto.Stat
	checksum uint32
}

func readTree(t *testing.T, c *client.Conn) tree {
	t.Helper()
	must(t, c.Sync())
	nodes := tree{}
	for level := []string{"/"}; len(level) > 0; {
		var next []string
		request := func(i int) []byte { return client.AppendRead(nil, level[i], false) }
		must(t, callAll(c, proto.OpGetData, len(level), request, func(i int, r proto.Reader) {
			nodes[level[i]] = node{checksum: crc32.ChecksumIEEE(r.Bytes()), Stat: r.Stat()}
		}))
		must(t, callAll(c, proto.OpGetChildren, len(level), request, func(i int, r proto.Reader) {
			for name := range r.Strings().All {
				next = append(next, path.Join(level[i], string(name)))
			}
		}))
		level = next
	}
	return nodes
}

// wantOneTree checks that the members hold the same nodes, and returns them. Nobody may be writing.
func wantOneTree(t *testing.T, members []*launch.Member) tree {
	t.Helper()
	first := readTree(t, dial(t, members[0]))
	for _, m := range members[1:] {
		other := readTree(t, dial(t, m))
		for path, want := range first {
			if got, ok := other[path]; !ok || got != want {
				t.Fatalf("%s is %+v on server %d, and %+v on server %d", path, want, members[0].ID, got, m.ID)
			}
		}
		if len(other) != len(first) {
			t.Fatalf("server %d has %d nodes, and server %d has %d", members[0].ID, len(first), m.ID, len(other))
		}
	}
	return first
}
