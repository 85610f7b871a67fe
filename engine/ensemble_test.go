package engine

import (
	"bytes"
	"crypto"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// setMigrating reports whether the request took a transaction.
func (w *world) setMigrating() bool {
	before := w.prepared
	w.preparer.SetMigrating(&w.inFlight, before+1, w.nowMs, true)
	w.prepared = max(before, w.inFlight.Last)
	return w.prepared > before
}

func TestSessionWithoutAPasswordGetsZooKeepers(t *testing.T) {
	const id = 0x0100000000000001
	header := proto.TxnHeader{Session: id, Zxid: 1, Op: proto.OpCreateSession}
	txn := proto.AppendInt32(header.Append(nil), int32(4000))
	tree := newWorld(t).tree
	if err := tree.Apply(txn); err != nil {
		t.Fatal(err)
	}
	s, _ := tree.Session(id)
	equal(t, "session", fmt.Sprintf("%d %x", s.TimeoutMs, s.Password), "4000 054cc74a37327db215e702e20c73f005")
	equal(t, "migrating", tree.Migrating(), true)
	sameTree(t, mustRestore(t, nil, []proto.Txn{txn}).Dump(), tree.Dump())
}

func TestMigrationFlagDecidesPasswordsFromWhenItIsPrepared(t *testing.T) {
	w := newWorld(t)
	derived := func(u *user) bool {
		s, _ := w.tree.Session(u.session)
		return s.Password == derivedPassword(u.session)
	}
	before := w.open()
	equal(t, "first request logged", w.setMigrating(), true)
	equal(t, "second logged while the first is in flight", w.setMigrating(), false)
	behind := w.open()
	w.commit(1)
	equal(t, "migrating", w.tree.Migrating(), true)
	equal(t, "third logged", w.setMigrating(), false)
	equal(t, "derived passwords", [3]bool{derived(w.user()), derived(behind), derived(before)}, [3]bool{true, true, false})

	_, random := w.tree.Migration()
	w.preparer.SetMigrating(&w.inFlight, w.nextZxid(), w.nowMs, false)
	equal(t, "derived behind the clearing of the flag", derived(w.user()), false)
	migrating, more := w.tree.Migration()
	equal(t, "migrating", migrating, false)
	equal(t, "random passwords", [2]int{random, more}, [2]int{1, 2})
	equal(t, "logged once the flag is cleared", w.setMigrating(), true)
}

func TestMigrationFlagSurvivesASnapshotAtAnyMoment(t *testing.T) {
	history := []struct {
		session proto.SessionID
		trailer []byte
		want    bool
	}{
		{0, nil, false}, {7, []byte{1}, false}, {0, []byte{1}, true},
		{0, nil, true}, {0, []byte{0}, false}, {0, []byte{1}, true},
	}
	var log []proto.Txn
	for i, step := range history {
		header := proto.TxnHeader{Session: step.session, Zxid: proto.Zxid(i + 1), Op: proto.OpError}
		log = append(log, append(proto.AppendInt32(header.Append(nil), proto.SystemError), step.trailer...))
	}
	for start := range log {
		end := min(start+2, len(log))
		tree := mustRestore(t, nil, log[:start])
		sections, _, _ := snapshot(tree, sectionBytes, sync.OnceFunc(func() {
			for i := start; i < end; i++ {
				equal(t, "Apply", tree.Apply(log[i]), nil)
				equal(t, fmt.Sprint("applied through ", i), tree.Migrating(), history[i].want)
			}
		}))
		for last := end; last <= len(log); last++ {
			got := mustRestore(t, sections, log[start:last]).Migrating()
			equal(t, fmt.Sprintf("replayed from %d to %d", start, last), got, history[last-1].want)
		}
	}
}

func TestFailRefusesAnyRequest(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	w.log = []proto.Txn{}
	c := multi(create("/a", ""))
	req := Request{Session: u.session, Cxid: 9, Op: c.op, Body: c.body}
	w.preparer.Fail(&w.inFlight, w.nextZxid(), w.nowMs, &req, proto.SessionMoved)
	w.commit(0)
	equal(t, "code", w.result.Code, proto.SessionMoved)
	equal(t, "header", w.log[0].Header(),
		proto.TxnHeader{Session: u.session, Cxid: 9, Zxid: 2, TimeMs: w.nowMs, Op: proto.OpError})
	u.must(c)
}

// A ZooKeeper leader logs a moved session's multi as a multi whose first step has failed.
func TestAMultiOfAMovedSessionFailsAsAWhole(t *testing.T) {
	w := newWorld(t)
	header := proto.TxnHeader{Session: w.user().session, Zxid: w.nextZxid(), Op: proto.OpMulti}
	txn := proto.AppendInt32(header.Append(nil), int32(2))
	for _, code := range []proto.Code{proto.SessionMoved, proto.RuntimeInconsistency} {
		txn = (&proto.Change{Op: proto.OpError, Code: code}).AppendStep(txn)
	}
	w.inFlight.Add(txn)
	w.commit(0)
	equal(t, "code", w.result.Code, proto.SessionMoved)
	equal(t, "body", string(w.result.Body), "")
}

func TestIdentitiesSurviveForwarding(t *testing.T) {
	const superID = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="
	follower := &Auth{DigestHash: crypto.SHA1, SuperDigests: []string{superID}, SkipACL: true}
	leader := &Auth{DigestHash: crypto.SHA1}
	may := func(who *Credentials, scheme, id string) bool {
		return leader.Decode(who.Encoded()).may(proto.PermRead, proto.MakeACL(grant(proto.PermRead, scheme, id)))
	}
	who := follower.Connect(netip.MustParseAddr("2001:db8::1"))
	equal(t, "own address", may(who, "ip", "2001:db8::/32"), true)
	equal(t, "another address, though the follower skips ACLs", may(who, "ip", "::1"), false)

	who, err := follower.Authenticate(who, []byte("digest"), []byte("super:test"))
	if err != nil {
		t.Fatal(err)
	}
	want := appendPairs(nil, [][2]string{{"ip", "2001:db8:0:0:0:0:0:1"}, {"super", ""}, {"digest", superID}})
	equal(t, "encoding", string(who.Encoded()), string(want))
	equal(t, "super", may(who, "ip", "::1"), true)
}

func TestDecodeIsLenient(t *testing.T) {
	java := appendPairs(nil, [][2]string{{"sasl", "bob"}, {"ip", "fe80:0:0:0:0:0:0:1%2"}, {"digest", "ann:x"}})
	who := new(Auth).Decode(java)
	equal(t, "address", who.is(grant(0, "ip", "fe80::1")), true)
	equal(t, "digest", who.is(grant(0, "digest", "ann:x")), true)
	equal(t, "unchecked", who.unchecked, false)

	super := appendPairs(nil, [][2]string{{"super", ""}, {"ip", "192.0.2.1"}})
	for size := range super {
		who := new(Auth).Decode(super[:size])
		equal(t, "a cut vector gives rights", who.may(proto.PermAll, proto.MakeACL(grant(1, "ip", "0.0.0.0/0"))), false)
	}
	equal(t, "with skipACL", (&Auth{SkipACL: true}).Decode(nil).unchecked, true)
}

func TestSetConfigIsLocalAndReversible(t *testing.T) {
	const text = "server.1=a:1:2:participant\nversion=0"
	w := newWorld(t)
	w.log = []proto.Txn{}
	u := w.user()
	standalone := w.tree.Dump()
	u.must(watchOp(proto.OpAddWatch, configPath, proto.AddWatchPersistent))
	w.tree.SetConfig(nil)
	w.tree.SetConfig([]byte(text))
	w.tree.SetConfig([]byte(text))
	u.heard("changed /zookeeper/config @1")
	equal(t, "data", u.data(configPath), text)
	equal(t, "stat", u.stat(configPath), proto.Stat{Version: -1, Aversion: -1, DataLength: int32(len(text))})

	sections, _, _ := snapshot(w.tree, sectionBytes, func() {})
	restored := mustRestore(t, sections, nil)
	sameTree(t, restored.Dump(), w.tree.Dump())
	restored.SetConfig(nil)
	sameTree(t, restored.Dump(), standalone)

	u.SetCredentials((&Auth{SkipACL: true}).Decode(nil))
	u.must(set(configPath, "a client's"))
	sameTree(t, mustRestore(t, sections, w.log[1:]).Dump(), w.tree.Dump())
	w.tree.SetConfig(nil)
	equal(t, "what a transaction wrote", u.data(configPath), "a client's")
}

func TestRetainedTreeOutlastsClose(t *testing.T) {
	tree := New()
	var users sync.WaitGroup
	for range 8 {
		tree.Retain()
		users.Go(func() {
			defer tree.Close()
			c := read(proto.OpGetData, rootPath)
			tree.NewClient(1, new(Credentials), nil).Read(nil, 1, c.op, c.body)
		})
	}
	tree.Retain()
	tree.Close()
	users.Wait()
	equal(t, "freed while retained", tree.stripes == nil, false)
	tree.Close()
	equal(t, "freed by the last Close", tree.stripes == nil, true)
}

func TestEqualHistoriesGiveEqualSnapshots(t *testing.T) {
	capture := func() [][]byte {
		w := newWorld(t)
		for i := range 2000 { // two nodes to a zxid, and enough of them to share stripes
			w.open().send(multi(create(fmt.Sprint("/a", i), ""), create(fmt.Sprint("/b", i), "")))
		}
		w.commit(0)
		sections, _, _ := snapshot(w.tree, sectionBytes, func() {})
		return sections
	}
	equal(t, "same bytes", slices.EqualFunc(capture(), capture(), bytes.Equal), true)
}
