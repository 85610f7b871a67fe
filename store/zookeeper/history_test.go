package zookeeper

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

const testMaxBytes = 1 << 10

// A history is a tree that takes random writes to a few paths.
type history struct {
	testing.TB
	*rand.Rand
	tree     *engine.Tree
	preparer *engine.Preparer
	who      *engine.Credentials
	sessions [3]proto.SessionID
	log      []proto.Txn // the zxid of log[i] is i+1
}

func newHistory(t testing.TB, seed uint64) *history {
	auth := &engine.Auth{SkipACL: true}
	h := &history{TB: t, Rand: rand.New(rand.NewPCG(seed, 0)), tree: engine.New(), who: auth.Decode(nil)}
	t.Cleanup(h.tree.Close)
	h.preparer = engine.NewPreparer(h.tree, engine.Rules{Auth: auth, ExtendedTypes: true, MaxTxnBytes: 1 << 20})
	h.commit(func(batch *proto.Batch, zxid proto.Zxid, nowMs int64) {
		h.preparer.SetMigrating(batch, zxid, nowMs, true)
	})
	for i := range h.sessions {
		h.open(i)
	}
	return h
}

func (h *history) commit(prepare func(batch *proto.Batch, zxid proto.Zxid, nowMs int64)) {
	var batch proto.Batch
	prepare(&batch, h.tree.Zxid()+1, 1000+int64(h.tree.Zxid()))
	for txn := range batch.All {
		check(h, h.tree.Apply(txn))
		h.log = append(h.log, txn)
	}
}

func (h *history) open(i int) {
	h.sessions[i] = proto.SessionID(h.Uint64())
	h.commit(func(batch *proto.Batch, zxid proto.Zxid, nowMs int64) {
		h.preparer.OpenSession(batch, zxid, nowMs, h.sessions[i], engine.Session{TimeoutMs: 600000 + h.Int32N(1000)})
	})
}

func (h *history) request(i int, op proto.Op, body []byte) {
	h.commit(func(batch *proto.Batch, zxid proto.Zxid, nowMs int64) {
		h.preparer.Prepare(batch, zxid, nowMs, &engine.Request{Session: h.sessions[i], Op: op, Body: body, Who: h.who})
	})
}

func (h *history) write(ops ...proto.Op) proto.Write {
	w := proto.Write{Op: ops[h.IntN(len(ops))], Version: proto.AnyVersion, ACL: proto.OpenACL}
	for range 1 + h.IntN(3) {
		w.Path = append(w.Path, '/', "ab"[h.IntN(2)])
	}
	w.Data = [][]byte{nil, {}, fmt.Append(nil, h.Int())}[h.IntN(3)]
	if h.IntN(2) == 0 {
		w.ACL = proto.MakeACL(proto.Grant{Perms: 1, Scheme: []byte("ip"), ID: fmt.Append(nil, "192.0.2.", h.IntN(40))})
	}
	switch w.Op {
	case proto.OpCreateContainer:
		w.Mode = proto.ModeContainer
	case proto.OpCreateTTL:
		w.Mode, w.TTLMs = proto.ModeTTL, []int64{1, 30, maxTTLMs}[h.IntN(3)]
	default:
		w.Mode = []proto.CreateMode{0, 0, 0, proto.ModeEphemeral, proto.ModeEphemeralSequential}[h.IntN(5)]
	}
	return w
}

// run makes some requests, of which many fail.
func (h *history) run(requests int) {
	steps := []proto.Op{
		proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer, proto.OpCreateTTL, proto.OpSetData,
		proto.OpDelete, proto.OpDelete, proto.OpDelete, proto.OpDelete, proto.OpDelete,
	}
	for range requests {
		switch i, dice := h.IntN(len(h.sessions)), h.IntN(20); {
		case dice == 0:
			h.request(i, proto.OpCloseSession, nil)
			h.open(i)
		case dice == 1:
			for _, path := range h.preparer.Reapable(1000+int64(h.tree.Zxid()), 1) {
				h.commit(func(batch *proto.Batch, zxid proto.Zxid, nowMs int64) { h.preparer.Reap(batch, zxid, nowMs, path) })
			}
		case dice < 7:
			var body []byte
			for range 2 {
				w := h.write(append(steps, proto.OpCheck)...)
				body = w.Append(proto.AppendStepRequest(body, w.Op))
			}
			h.request(i, proto.OpMulti, proto.AppendStepsEnd(body))
		default:
			w := h.write(append(steps, proto.OpSetACL)...)
			h.request(i, w.Op, w.Append(nil))
		}
	}
}

// fuzzySnap copies the tree as ZooKeeper does, and calls between after each thing that it copies at once:
// the sessions, the ACL table, and a node with the names of its children.
func (h *history) fuzzySnap(between func()) []byte {
	var sessions []byte
	for id, s := range h.tree.Sessions() {
		sessions = proto.AppendInt32(proto.AppendInt64(sessions, id), s.TimeoutMs)
	}
	snap := append(proto.AppendInt32(nil, int32(len(sessions)/12)), sessions...)
	between()
	acls := append(h.tree.ACLs(), proto.OpenACL)
	snap = proto.AppendInt32(snap, int32(len(acls)))
	for i, acl := range acls {
		snap = append(proto.AppendInt64(snap, int64(i+1)), acl...)
	}
	between()
	for todo := []string{rootPath}; len(todo) > 0; between() {
		path, children := todo[len(todo)-1], []string{}
		for r := range records(h.tree) {
			if string(r.Path) == path {
				listed := slices.IndexFunc(acls, func(acl proto.ACL) bool { return bytes.Equal(acl, r.ACL) })
				snap = appendNode(snap, r, int64(listed+1)) // id 0 is in no table
			} else if string(proto.Parent(r.Path)) == path {
				children = slices.Insert(children, h.IntN(len(children)+1), string(r.Path))
			}
		}
		todo = append(todo[:len(todo)-1], children...)
	}
	return proto.AppendString(proto.AppendString(snap, endOfNodes), snapSignature)
}

func TestFuzzyCopyAndReplayGiveTheExactTree(t *testing.T) {
	for seed := range uint64(500) {
		h := newHistory(t, seed)
		h.run(100)
		from := len(h.log) - h.IntN(2)*h.IntN(len(h.log)) // perhaps long before the copying begins
		pace := 1 + h.IntN(60)
		im := mustRead(t, h.fuzzySnap(func() { h.run(h.IntN(pace)) }))
		for _, txn := range h.log[from:] {
			check(t, im.Replay(txn))
		}
		if got, want := mustBuild(t, im, h.tree.Zxid()).Dump(), h.tree.Dump(); got != want {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func records(tree *engine.Tree) func(func(*engine.Record) bool) {
	return func(yield func(*engine.Record) bool) {
		var r engine.Record
		for walk := tree.Walk(); walk.Next(&r) && yield(&r); {
		}
	}
}

func snapOf(t testing.TB, tree *engine.Tree) []byte {
	snap, err := io.ReadAll(NewSnapReader(tree))
	check(t, err)
	return snap
}

func read(snap []byte, extendedTypes bool) (*Image, error) {
	return ReadSnap(bufio.NewReader(bytes.NewReader(snap)), testMaxBytes, extendedTypes)
}

func mustRead(t testing.TB, snap []byte) *Image {
	t.Helper()
	im, err := read(snap, true)
	check(t, err)
	return im
}

func mustBuild(t testing.TB, im *Image, zxid proto.Zxid) *engine.Tree {
	t.Helper()
	tree, err := im.Tree(zxid)
	check(t, err)
	t.Cleanup(tree.Close)
	return tree
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
