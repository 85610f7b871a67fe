package zookeeper

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

func TestRoundTripReadsNoFurtherThanTheSignature(t *testing.T) {
	for seed := range uint64(20) {
		h := newHistory(t, seed)
		h.run(200)
		stream := bufio.NewReader(io.MultiReader(iotest.OneByteReader(NewSnapReader(h.tree)), strings.NewReader("next")))
		im, err := ReadSnap(stream, testMaxBytes, true)
		check(t, err)
		if rest, _ := io.ReadAll(stream); string(rest) != "next" {
			t.Errorf("seed %d: %q is left", seed, rest)
		}
		if got, want := mustBuild(t, im, h.tree.Zxid()).Dump(), h.tree.Dump(); got != want {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
		check(t, iotest.TestReader(NewSnapReader(h.tree), snapOf(t, h.tree)))
	}
}

func TestCutStreamIsAnError(t *testing.T) {
	h := newHistory(t, 1)
	h.run(100)
	snap := snapOf(t, h.tree)
	for size := range snap {
		if _, err := read(snap[:size], true); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut at %d of %d: %v", size, len(snap), err)
		}
	}
}

// snapWith returns a SNAP with no session and no ACL table. A node with an ACL names an id outside the table.
func snapWith(nodes ...engine.Record) []byte {
	snap := make([]byte, 2*proto.LengthBytes)
	for _, r := range nodes {
		id := openACLID
		if r.ACL != nil {
			id = 1
		}
		snap = appendNode(snap, &r, id)
	}
	return proto.AppendString(proto.AppendString(snap, endOfNodes), snapSignature)
}

func at(path string) engine.Record { return engine.Record{Path: []byte(path)} }

func TestMalformedSnapIsExplained(t *testing.T) {
	large := engine.Record{Path: []byte("/a"), Data: make([]byte, testMaxBytes+1)}
	for text, snap := range map[string][]byte{
		"no root":                        snapWith(),
		`"/a/b" does not follow`:         snapWith(at("/"), at("/a/b"), at("/a")),
		`"a" does not follow`:            snapWith(at("/"), at("a")),
		`"/a" comes twice`:               snapWith(at("/"), at("/a"), at("/a")),
		"jute.maxbuffer":                 snapWith(at("/"), large),
		"byte 4: malformed record: a co": proto.AppendInt32(nil, int32(-1)),
		"a length is -2":                 proto.AppendInt32(make([]byte, 8), int32(-2)),
		"unexpected EOF":                 proto.AppendInt32(nil, int32(math.MaxInt32)),
		`signature is "BenWasGone"`:      bytes.Replace(snapWith(at("/")), []byte("Here"), []byte("Gone"), 1),
	} {
		_, err := read(snap, true)
		wantError(t, err, text)
	}
}

func txnOf(zxid proto.Zxid, op proto.Op, body []byte) proto.Txn {
	return append((&proto.TxnHeader{Session: 7, Zxid: zxid, Op: op}).Append(nil), body...)
}

func change(zxid proto.Zxid, op proto.Op, path string) proto.Txn {
	return txnOf(zxid, op, (&proto.Change{Op: op, Path: []byte(path), ACL: proto.OpenACL}).Append(nil))
}

func TestWhatIsLeftOfAnInexactImage(t *testing.T) {
	ephemeral := engine.Record{Path: []byte("/a/e"), Session: 7}
	open := txnOf(4, proto.OpCreateSession, make([]byte, 4))
	for name, c := range map[string]struct {
		txns []proto.Txn
		want string // paths and pzxids
	}{
		"ephemeral without a session": {nil, "/@0 /a@9 /a/b@0 /a/b/c@0"},
		"session from replay":         {[]proto.Txn{open}, "/@0 /a@0 /a/b@0 /a/b/c@0 /a/e@0"},
		"close without a body":        {[]proto.Txn{open, txnOf(5, proto.OpCloseSession, nil)}, "/@0 /a@5 /a/b@0 /a/b/c@0"},
		"descendants without parents": {[]proto.Txn{open, change(5, proto.OpDelete, "/a")}, "/@5"},
	} {
		im := mustRead(t, snapWith(at("/"), at("/a"), at("/a/b"), at("/a/b/c"), ephemeral))
		for _, txn := range c.txns {
			check(t, im.Replay(txn))
		}
		var got []string
		for r := range records(mustBuild(t, im, 9)) {
			got = append(got, fmt.Sprintf("%s@%d", r.Path, r.Pzxid))
		}
		if want := c.want + " /zookeeper@0 /zookeeper/config@0 /zookeeper/quota@0"; strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestUnresolvedACLIsNeverOpen(t *testing.T) {
	snap := snapWith(at("/"), engine.Record{Path: []byte("/a"), ACL: proto.OpenACL})
	_, err := mustRead(t, snap).Tree(1)
	wantError(t, err, `ACL of node "/a"`)
	for _, op := range []proto.Op{proto.OpCreate2, proto.OpSetACL, proto.OpDelete} {
		im := mustRead(t, snap)
		check(t, im.Replay(change(1, op, "/a")))
		mustBuild(t, im, 1)
	}
}

func TestTTLNodeIsNotLostWithoutExtendedTypes(t *testing.T) {
	im, err := read(snapWith(at("/"), engine.Record{Path: []byte("/t"), TTLMs: 5}), false)
	check(t, err)
	_, err = im.Tree(1)
	wantError(t, err, `"/t" has a TTL; set extendedTypesEnabled`)
}

func TestMalformedTxnIsRefused(t *testing.T) {
	for _, txn := range []proto.Txn{
		change(1, proto.OpCreate, "a"), change(1, proto.OpDelete, ""), change(1, proto.OpCreateTTL, "/no-ttl"),
		txnOf(1, proto.OpCreateSession, nil), txnOf(1, proto.OpCloseSession, []byte{0, 0, 0, 1}), txnOf(1, proto.OpPing, nil),
	} {
		if err := mustRead(t, snapWith(at("/"))).Replay(txn); !errors.Is(err, proto.ErrMalformed) {
			t.Errorf("%v: %v", txn.Header().Op, err)
		}
	}
}

func TestQuotaUsageIsWrittenAsItIsNow(t *testing.T) {
	data := engine.Record{Path: []byte("/a"), Data: []byte("four")}
	im := mustRead(t, snapWith(at("/"), data, at("/a/b"), at("/zookeeper"), at("/zookeeper/quota"),
		at("/zookeeper/quota/a"), at("/zookeeper/quota/a/zookeeper_stats")))
	written := mustRead(t, snapOf(t, mustBuild(t, im, 1)))
	if got := string(written.nodes["/zookeeper/quota/a/zookeeper_stats"].data); got != "count=2,bytes=4" {
		t.Errorf("got %q", got)
	}
}

func TestAnACLThatCouldNotBeWrittenAgainIsRefused(t *testing.T) {
	im := freshImage(true)
	c := proto.Change{Op: proto.OpSetACL, Path: []byte(rootPath), ACL: proto.AppendInt32(nil, int32(-2))}
	check(t, im.Replay(c.Append((&proto.TxnHeader{Zxid: 1, Op: c.Op}).Append(nil))))
	_, err := im.Tree(1)
	wantError(t, err, "impossible")
}

// FuzzSnap checks that any bytes give an error, or a tree that can be written and read again.
func FuzzSnap(f *testing.F) {
	for seed := range uint64(4) {
		h := newHistory(f, seed)
		h.run(30)
		from := len(h.log)
		snap := h.fuzzySnap(func() { h.run(1) })
		var txns proto.Batch
		for _, txn := range h.log[from:] {
			txns.Add(txn)
		}
		f.Add(snap, txns.Bytes, true)
	}
	f.Fuzz(func(t *testing.T, snap, txns []byte, extendedTypes bool) {
		im, err := read(snap, extendedTypes)
		for r := proto.NewReader(txns); r.Len() > 0 && err == nil; {
			if txn := r.Bytes(); len(txn) >= proto.TxnHeaderBytes && len(txn) <= testMaxBytes {
				err = im.Replay(txn)
			}
		}
		if err != nil {
			return
		}
		tree, err := im.Tree(1)
		if err != nil {
			return
		}
		defer tree.Close()
		written := snapOf(t, tree)
		im, err = read(written, extendedTypes)
		check(t, err)
		if again := mustBuild(t, im, 1); again.Digest() != tree.Digest() || again.NodeCount() != tree.NodeCount() {
			t.Errorf("wrote\n%s\nread\n%s", tree.Dump(), again.Dump())
		}
	})
}

func BenchmarkMillionNodes(b *testing.B) {
	nodes := []engine.Record{at("/")}
	data := make([]byte, 100)
	for i := range 1000 {
		nodes = append(nodes, at(fmt.Sprint("/directory-", i)))
		for j := range 999 {
			nodes = append(nodes, engine.Record{Path: fmt.Append(nil, "/directory-", i, "/node-", j), Data: data})
		}
	}
	snap := snapWith(nodes...)
	tree := mustBuild(b, mustRead(b, snap), 1)
	b.Run("read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			mustRead(b, snap)
		}
	})
	b.Run("read+build", func(b *testing.B) {
		for b.Loop() {
			tree, err := mustRead(b, snap).Tree(1)
			check(b, err)
			tree.Close()
		}
	})
	b.Run("write", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, err := io.Copy(io.Discard, NewSnapReader(tree))
			check(b, err)
		}
	})
}
