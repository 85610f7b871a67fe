//go:build interop

package zookeeper

import (
	"bytes"
	"fmt"
	"hash/adler32"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

var fileHeader = proto.AppendInt64(proto.AppendInt32([]byte("ZKSN"), int32(2)), int64(-1))

func configureZooKeeper(t *testing.T) *launch.Server {
	server, err := launch.Configure(launch.Options{
		Program: launch.ZooKeeper("-Xmx256m"), Dir: t.TempDir(), Config: []string{"maxSessionTimeout=600000"},
		Flags: []string{
			"-Dzookeeper.extendedTypesEnabled=true", "-Dzookeeper.skipACL=yes",
			"-Dznode.container.checkIntervalMs=3600000", // nothing may change between two looks
		},
	})
	check(t, err)
	t.Cleanup(server.Kill)
	return server
}

func snapshotPath(server *launch.Server, zxid proto.Zxid) string {
	return filepath.Join(server.DataDir, "version-2", fmt.Sprintf("snapshot.%x", int64(zxid)))
}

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
		write(proto.OpCreate2, "/p/é-", "", proto.ModePersistentSequential),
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
	server := configureZooKeeper(t)
	check(t, server.Restart())
	conn, err := client.Connect(server.Addr, proto.ConnectRequest{TimeoutMs: 600000, Password: make([]byte, 16)})
	check(t, err)
	defer conn.Drop()
	for _, w := range everyKindOfNode() {
		askServer(t, conn)(w.Op, w.Append(nil))
	}
	check(t, server.Restart()) // it writes a snapshot as it starts

	file, err := os.ReadFile(snapshotPath(server, conn.LastZxid))
	check(t, err)
	d := &decoder{source: bytes.NewReader(file[len(fileHeader):]), maxBytes: testMaxBytes}
	im := d.body(true)
	check(t, d.err)
	tree := mustBuild(t, im, conn.LastZxid)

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
	body, err := io.ReadAll(newBodyReader(h.tree))
	check(t, err)
	file := slices.Concat(fileHeader, body)
	file = proto.AppendString(proto.AppendInt64(file, int64(adler32.Checksum(file))), "/")

	server := configureZooKeeper(t)
	name := snapshotPath(server, h.tree.Zxid())
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, file, 0o600))
	check(t, server.Restart())

	s, _ := h.tree.Session(h.sessions[0])
	conn, err := client.Connect(server.Addr,
		proto.ConnectRequest{TimeoutMs: 600000, Session: h.sessions[0], Password: s.Password[:]})
	check(t, err)
	defer conn.Drop()
	sameView(t, h.tree, conn)
}
