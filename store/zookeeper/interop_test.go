//go:build interop

package zookeeper

import (
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

func configureZooKeeper(t *testing.T, jvmFlags ...string) *launch.Server {
	server, err := launch.Configure(launch.Options{
		Program: launch.ZooKeeper(append(jvmFlags, "-Xmx256m")...), Dir: t.TempDir(), Config: []string{"maxSessionTimeout=600000"},
		Flags: []string{
			"-Dzookeeper.extendedTypesEnabled=true", "-Dzookeeper.skipACL=yes",
			"-Dznode.container.checkIntervalMs=3600000", // nothing may change between two looks
		},
	})
	check(t, err)
	t.Cleanup(server.Kill)
	return server
}

func folderOf(server *launch.Server) string { return filepath.Join(server.DataDir, Folder) }

// An asker returns the body of the reply to a request that must succeed.
type asker func(op proto.Op, body []byte) []byte

func askServer(t *testing.T, conn *client.Conn) asker {
	return func(op proto.Op, body []byte) []byte {
		reply, err := conn.Call(op, body)
		if check(t, err); reply.Code != proto.OK {
			t.Fatalf("%v %q: %v", op, body, reply.Code)
		}
		return reply.Body
	}
}

func askTree(tree *engine.Tree) asker {
	c := tree.NewClient(1, (&engine.Auth{SkipACL: true}).Decode(nil), nil)
	return func(op proto.Op, body []byte) []byte {
		frame, _ := c.Read(nil, 1, op, body)
		return frame[proto.LengthBytes+proto.ReplyHeaderBytes:]
	}
}

// view returns all that a client can see at and below a path.
func (ask asker) view(at string) string {
	node := proto.NewReader(ask(proto.OpGetData, client.AppendRead(nil, at, false)))
	acl := proto.NewReader(ask(proto.OpGetACL, proto.AppendString(nil, at)))
	data := node.Bytes()
	view := fmt.Sprintf("%s null=%t %q %+v %q\n", at, data == nil, data, node.Stat(), acl.ACL())
	listing := proto.NewReader(ask(proto.OpGetChildren, client.AppendRead(nil, at, false)))
	for _, name := range slices.SortedFunc(listing.Strings().All, bytes.Compare) {
		view += ask.view(path.Join(at, string(name)))
	}
	return view
}

func sameView(t *testing.T, tree *engine.Tree, conn *client.Conn) {
	t.Helper()
	got, want := askTree(tree).view(rootPath), askServer(t, conn).view(rootPath)
	if got != want || int64(strings.Count(want, "\n")) != tree.NodeCount() {
		t.Errorf("the tree shows\n%s\nZooKeeper shows\n%s", got, want)
	}
}

func everyKindOfNode() []proto.Write {
	guarded := proto.MakeACL(
		proto.Grant{Perms: proto.PermAll, Scheme: []byte("digest"), ID: []byte("ann:hash")},
		proto.Grant{Perms: proto.PermRead, Scheme: []byte("ip"), ID: []byte("192.0.2.0/24")})
	write := func(op proto.Op, path, data string, mode proto.CreateMode) proto.Write {
		return proto.Write{
			Op: op, Path: []byte(path), Data: []byte(data), Mode: mode, ACL: proto.OpenACL, TTLMs: maxTTLMs, Version: -1,
		}
	}
	return []proto.Write{
		write(proto.OpCreate, "/p", "data", 0),
		write(proto.OpCreate, "/zookeeper/quota/p", "", 0),
		write(proto.OpCreate, "/zookeeper/quota/p/zookeeper_limits", "count=100,bytes=-1", 0),
		write(proto.OpCreate, "/zookeeper/quota/p/zookeeper_stats", "count=0,bytes=0", 0),
		write(proto.OpCreate2, "/p/éż-", "", proto.ModePersistentSequential),
		write(proto.OpCreate, "/p/ephemeral", "e", proto.ModeEphemeral),
		write(proto.OpCreateContainer, "/p/container", "c", proto.ModeContainer),
		write(proto.OpCreateTTL, "/p/ttl", "t", proto.ModeTTL),
		write(proto.OpCreate, "/p/gone", "", 0),
		write(proto.OpDelete, "/p/gone", "", 0),
		write(proto.OpSetData, "/p", "once", 0),
		write(proto.OpSetData, "/p", "twice", 0),
		write(proto.OpSetData, "/", "root", 0),
		{Op: proto.OpCreate, Path: []byte("/null"), ACL: guarded},
		{Op: proto.OpSetACL, Path: []byte("/p"), ACL: guarded},
	}
}

func TestReadsWhatZooKeeperWrote(t *testing.T) {
	for charset, compression := range map[string]string{"UTF-8": "", "ISO-8859-1": "gz", "US-ASCII": "snappy"} {
		t.Run(charset+" "+compression, func(t *testing.T) {
			readWhatWasWritten(t, configureZooKeeper(t, "-Dfile.encoding="+charset, "-Dzookeeper.snapshot.compression.method="+compression))
		})
	}
}

// loadChecked returns the tree of a server's files, which must have been compared with a digest.
func loadChecked(t *testing.T, server *launch.Server) *engine.Tree {
	d, err := List(disk.OS{}, slog.New(slog.NewTextHandler(t.Output(), nil)), folderOf(server))
	check(t, err)
	r := &recovery{Dir: d, ExtendedTypes: true, at: math.MaxInt64}
	check(t, r.run())
	if r.digestZxid != r.last || r.base != d.Snapshots[len(d.Snapshots)-1] {
		t.Errorf("began with %s, and has the digest of zxid %v at %v", r.base.Path, r.digestZxid, r.last)
	}
	return mustBuild(t, r.image, r.last)
}

func readWhatWasWritten(t *testing.T, server *launch.Server) {
	check(t, server.Restart())
	conn, err := client.Connect(server.Addr, proto.ConnectRequest{TimeoutMs: 600000, Password: make([]byte, 16)})
	check(t, err)
	defer conn.Drop()
	for _, w := range everyKindOfNode() {
		askServer(t, conn)(w.Op, w.Append(nil))
	}
	sameView(t, loadChecked(t, server), conn)
	check(t, server.Restart()) // it writes a snapshot as it starts
	tree := loadChecked(t, server)

	resumed, err := conn.Resume(server.Addr)
	check(t, err)
	defer resumed.Drop()
	sameView(t, tree, resumed)
	want := engine.Session{TimeoutMs: conn.Granted.TimeoutMs, Password: conn.Granted.Password}
	if got, _ := tree.Session(conn.Granted.Session); got != want {
		t.Errorf("got session %v, want %v", got, want)
	}
	for r := range records(tree) {
		if r.Container != (string(r.Path) == "/p/container") || (r.TTLMs == maxTTLMs) != (string(r.Path) == "/p/ttl") {
			t.Errorf("%s: container %t, TTL %d", r.Path, r.Container, r.TTLMs)
		}
	}
}

func TestZooKeeperStartsFromWhatWasWritten(t *testing.T) {
	h := newHistory(t, 1)
	h.run(300)
	for _, w := range everyKindOfNode() {
		h.request(0, w.Op, w.Append(nil))
	}
	server := configureZooKeeper(t)
	check(t, disk.MkdirAll(disk.OS{}, folderOf(server)))
	check(t, (&Export{Tree: h.tree}).Write(disk.OS{}, folderOf(server), folderOf(server)))
	check(t, server.Restart())

	s, _ := h.tree.Session(h.sessions[0])
	conn, err := client.Connect(server.Addr,
		proto.ConnectRequest{TimeoutMs: 600000, Session: h.sessions[0], Password: s.Password[:]})
	check(t, err)
	defer conn.Drop()
	sameView(t, h.tree, conn)
}
