package engine

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// records encodes calls as the fuzz targets take them: an opcode byte and a buffer each.
func records(calls ...call) (encoded []byte) {
	for _, c := range calls {
		encoded = proto.AppendBytes(append(encoded, byte(c.op)), c.body)
	}
	return encoded
}

func parseRecords(encoded []byte) (calls []call) {
	for r := proto.NewReader(encoded); r.Len() > 0; {
		calls = append(calls, call{proto.Op(int8(r.Take(1)[0])), r.Bytes()})
	}
	return calls
}

// checkSnapshotRoundTrip requires that a tree can be saved and read back.
func checkSnapshotRoundTrip(t *testing.T, tree *Tree) {
	sections, _, _ := snapshot(tree, sectionBytes, func() {})
	sameTree(t, mustRestore(t, sections, nil).Dump(), tree.Dump())
}

// FuzzRequests checks that any request gets one reply, and that all that is prepared can be applied,
// replayed and saved.
func FuzzRequests(f *testing.F) {
	const quota = "/zookeeper/quota/a"
	lists := proto.AppendInt64(nil, int64(0))
	for range 5 {
		lists = proto.AppendStrings(lists, []string{"/a", "/b"})
	}
	f.Add(records(create("/a", "x"), recursiveOn("/"), watching(proto.OpGetChildren2, "/a"), set("/a", "y"),
		createAs("/a/", proto.ModeEphemeralSequential, creatorOnly), read(proto.OpGetEphemerals, "/"), closeSession))
	f.Add(records(call{proto.OpSetWatches2, lists}, multi(createTTL("/a", proto.ModeTTL, 1), remove("/a")),
		createAs("/b", proto.ModeContainer, proto.MakeACL(grant(1, "ip", "::1/9"))), read(proto.OpGetACL, "/b"),
		watchOp(proto.OpRemoveWatches, "/a", 3), versioned(proto.OpDeleteContainer, "/b", 0), setACL("/", anyone(3))))
	f.Add(records(create(quota, ""), create(quota+limitsName, "count=0,byteHardLimit=1"), create(quota+usageName, ""),
		call{op: proto.OpPing}, create("/a", "x"), multiRead(read(proto.OpGetData, quota+usageName)), set("/a", "xy")))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		w := newWorld(t)
		w.log = []proto.Txn{}
		u := w.user("ann:secret")
		for _, c := range parseRecords(encoded) {
			if IsWrite(c.op) {
				u.send(c)
				continue
			}
			w.commit(0)
			w.tree.EstimateReply(c.op, c.body)
			out, known := u.Read(nil, 1, c.op, c.body)
			replies := 0
			for header := range frames(out).all {
				if header.Xid != proto.XidEvent {
					replies++
				}
			}
			if known && replies != 1 {
				t.Errorf("%v got %d replies", c, replies)
			}
		}
		w.reap(w.preparer.Reapable(1<<41, 10))
		w.commit(0)
		u.Close()
		sameTree(t, mustRestore(t, nil, w.log).Dump(), w.tree.Dump())
		checkSnapshotRoundTrip(t, w.tree)
	})
}

// FuzzTxns checks that Apply and Replay survive any history, and agree on one that Apply accepts.
func FuzzTxns(f *testing.F) {
	for seed := range uint64(4) {
		c := newCrowd(f, seed)
		var calls []call
		for range 25 {
			c.send()
		}
		c.w.commit(0)
		for _, txn := range c.w.log {
			if op := txn.Header().Op; op != proto.OpError && op != proto.OpCloseSession {
				calls = append(calls, call{op, txn.Body()})
			}
		}
		f.Add(records(append(calls, closeSession)...))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var log []proto.Txn
		for i, c := range parseRecords(encoded) {
			log = append(log, txnOf(proto.Zxid(i+1), c.op, c.body))
		}
		replayed, err := restore(t, nil, log)
		tree := newWorld(t).tree
		if slices.ContainsFunc(log, func(txn proto.Txn) bool { return tree.ApplyAndAnswer(txn, new(Result)) != nil }) {
			return
		}
		if err != nil {
			t.Fatalf("what Apply accepted cannot be recovered: %v", err)
		}
		sameTree(t, replayed.Dump(), tree.Dump())
	})
}

// FuzzSections puts any bytes in the place of one section of a snapshot.
func FuzzSections(f *testing.F) {
	_, stripes, log := sampleSnapshot(f, oneStripe)
	var sections [][]byte
	empty := []byte{sectionStripes}
	for _, section := range stripes {
		if len(section) > minStoredNodeBytes {
			f.Add(uint8(len(sections)), section)
			sections = append(sections, section)
		} else {
			empty = append(empty, section[1:]...)
		}
	}
	f.Fuzz(func(t *testing.T, place uint8, section []byte) {
		damaged := append(slices.Clone(sections), empty)
		damaged[int(place)%len(sections)] = section
		if tree, err := restore(t, damaged, log); err == nil {
			checkSnapshotRoundTrip(t, tree)
		}
	})
}
