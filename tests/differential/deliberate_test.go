//go:build interop

package differential

import (
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// The random run steers clear of these, because ZooKeeper's answer is wrong or left to timing. Each case is
// pipelined on one connection, and checks the last reply.
func TestWherePaddockDiffersOnPurpose(t *testing.T) {
	node := func(op proto.Op, path string, acl proto.ACL) proto.Write {
		return proto.Write{Op: op, Path: []byte(path), ACL: acl, Version: proto.AnyVersion, TTLMs: -1}
	}
	allow := func(perms proto.Perm) proto.ACL {
		anyone := grant("world", "anyone")
		anyone.Perms = perms
		return proto.MakeACL(anyone)
	}
	nullAuth := proto.Grant{Perms: proto.PermAll, Scheme: []byte("auth")}
	cases := []struct {
		name     string
		requests []request
		want     string
	}{
		{"the root is not its own descendant",
			[]request{read(proto.OpGetAllChildrenNumber, "")}, "OK [3]"},
		{"a new ACL binds the next write", []request{
			write(node(proto.OpCreate, "/a", proto.OpenACL)), write(node(proto.OpSetACL, "/a", allow(proto.PermRead))),
			write(node(proto.OpSetData, "/a", nil)),
		}, "NoAuth []"},
		{"deleteContainer needs DELETE", []request{
			write(node(proto.OpCreate, "/b", allow(proto.PermCreate))), write(node(proto.OpCreate, "/b/c", proto.OpenACL)),
			write(node(proto.OpDeleteContainer, "/b/c", nil)),
		}, "NoAuth []"},
		{"createTTL needs a TTL mode",
			[]request{write(node(proto.OpCreateTTL, "/c", proto.OpenACL))}, "BadArguments []"},
		{"an auth entry with a null id may repeat", []request{
			auth("digest", []byte("alice:a")), write(node(proto.OpCreate, "/d", proto.MakeACL(nullAuth, nullAuth))),
		}, "OK [/d]"},
		{"a null ACL fails its step of a multi",
			[]request{{op: proto.OpMulti, steps: []proto.Write{node(proto.OpCreate, "/e", nullACL)}}},
			"OK [error -114 [-114] error -1]"},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			s := newServer(startPaddock(t, true))
			c, err := client.Dial(s.addr)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Drop()
			got := s.post(c, test.requests)()
			last := got[len(got)-1]
			if last.zxid = 0; last.String() != "zxid=0 "+test.want {
				t.Errorf("got %v, want the last to be %s", got, test.want)
			}
		})
	}
}
