package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

func walkAll(tree *Tree) (all []Record) {
	var r Record
	for walk := tree.Walk(); walk.Next(&r); {
		all = append(all, r)
	}
	return all
}

func buildFrom(t testing.TB, zxid proto.Zxid, nodes []Record, sessions ...proto.SessionID) (*Tree, error) {
	b := NewBuilder(zxid, nil)
	defer b.Close()
	for _, id := range sessions {
		b.AddSession(id, 4000)
	}
	for i := range nodes {
		if err := b.AddNode(&nodes[i]); err != nil {
			return nil, err
		}
	}
	tree, err := b.Finish()
	if err == nil {
		t.Cleanup(tree.Close)
	}
	return tree, err
}

func TestRunningDigestEqualsARecount(t *testing.T) {
	for seed := range uint64(5) {
		c := newCrowd(t, seed)
		tree := c.w.tree
		for i := range 1000 {
			c.send()
			c.w.reap(c.w.preparer.Reapable(c.w.nowMs, c.IntN(2)))
			c.w.commit(0)
			if i%10 != 0 {
				continue
			}
			var sum uint64
			for i := range tree.stripes {
				for n := range tree.stripes[i].nodes.all {
					k := tree.key(n.path())
					sum += tree.allTerms(&k, n)
				}
			}
			if tree.Digest() != sum {
				t.Fatalf("seed %d, zxid %v: the digest is %x, a recount gives %x", seed, tree.Zxid(), tree.Digest(), sum)
			}
		}
	}
}

func TestDigestSeesEveryStoredField(t *testing.T) {
	seen := map[uint64]string{}
	for name, alter := range map[string]func(*Record){
		"nothing":   func(*Record) {},
		"path":      func(r *Record) { r.Path = []byte("/zookeeperx") },
		"empty":     func(r *Record) { r.Data = []byte{} },
		"data":      func(r *Record) { r.Data = []byte("x") },
		"more data": func(r *Record) { r.Data = []byte("y") },
		"ACL":       func(r *Record) { r.ACL = anyone(proto.PermRead) },
		"more ACL":  func(r *Record) { r.ACL = anyone(proto.PermWrite) },
		"czxid":     func(r *Record) { r.Czxid++ },
		"mzxid":     func(r *Record) { r.Mzxid++ },
		"pzxid":     func(r *Record) { r.Pzxid++ },
		"ctime":     func(r *Record) { r.Ctime++ },
		"mtime":     func(r *Record) { r.Mtime++ },
		"version":   func(r *Record) { r.Version++ },
		"aversion":  func(r *Record) { r.Aversion++ },
		"creates":   func(r *Record) { r.Creates++ },
		"session":   func(r *Record) { r.Session = 1 },
		"TTL":       func(r *Record) { r.TTLMs = 1 },
		"more TTL":  func(r *Record) { r.TTLMs = 2 },
		"container": func(r *Record) { r.Container = true },
	} {
		nodes := []Record{{Path: root, ACL: proto.OpenACL}, {Path: []byte("/zookeepers"), ACL: proto.OpenACL}}
		alter(&nodes[1])
		tree, err := buildFrom(t, 0, nodes, 1)
		if err != nil {
			t.Fatal(err)
		}
		if other, ok := seen[tree.Digest()]; ok {
			t.Errorf("changing %s and changing %s give one digest", name, other)
		}
		seen[tree.Digest()] = name
	}
}

// Servers of different releases compare digests, so the value must not change.
func TestDigestIsFixedAndLeavesOutTheSystemNodes(t *testing.T) {
	const want = 0x4e28c2c3a366078d
	w := newWorld(t)
	u := w.user()
	u.must(create("/a", "data"), createAs("/a/e", proto.ModeEphemeral, anyone(proto.PermRead)))
	equal(t, "digest", w.tree.Digest(), want)
	u.must(set(systemPath, "x"), create(quotaPath+"/a", ""), setACL(quotaPath, anyone(proto.PermRead)))
	w.tree.SetConfig([]byte("version=0"))
	equal(t, "digest after changes under /zookeeper", w.tree.Digest(), want)
}

func TestWalkAndBuilderCopyATree(t *testing.T) {
	for seed := range uint64(5) {
		c := newCrowd(t, seed)
		w := c.w
		w.setMigrating()
		for i, u := range c.users { // they have passwords that a Builder cannot know
			u.send(closeSession)
			c.users[i] = w.open()
		}
		for range 300 {
			c.send()
		}
		w.commit(0)
		built, err := buildFrom(t, w.tree.Zxid(), walkAll(w.tree), c.users[0].session, c.users[1].session, c.users[2].session)
		if err != nil {
			t.Fatal(err)
		}
		sameTree(t, built.Dump(), w.tree.Dump())
	}
}

func TestWalkVisitsWideAndDeepTreesInOrder(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	want := []string{rootPath}
	for depth := range 1000 {
		want = append(want, strings.Repeat("/a", depth+1))
	}
	for i := range int32(1000) {
		want = append(want, string(appendSequence([]byte("/a-"), i)))
	}
	for _, path := range want[1:] {
		u.must(create(path, ""))
	}
	var got []string
	for _, r := range walkAll(w.tree) {
		got = append(got, string(r.Path))
	}
	equal(t, "the order is right", slices.Equal(got, append(want, systemPath, configPath, quotaPath)), true)
}

func TestBuiltTreeGoesOnFromTheStartOfAnEpoch(t *testing.T) {
	tree, err := buildFrom(t, proto.MakeZxid(3, 0), nil)
	if err != nil {
		t.Fatal(err)
	}
	sections, _, _ := snapshot(tree, sectionBytes, func() {})
	txn := txnOf(proto.MakeZxid(3, 1), proto.OpSetData, (&proto.Change{Op: proto.OpSetData, Path: root}).Append(nil))
	if err := tree.Apply(txn); err != nil {
		t.Fatal(err)
	}
	equal(t, "migrating", tree.Migrating(), true)
	sameTree(t, mustRestore(t, sections, []proto.Txn{txn}).Dump(), tree.Dump())
}

func TestBuilderRefusesWhatNoHistoryGives(t *testing.T) {
	open := proto.OpenACL
	for name, bad := range map[string]Record{
		"repeat":                {Path: []byte("/e"), ACL: open},
		"orphan":                {Path: []byte("/a/b"), ACL: open},
		"child of an ephemeral": {Path: []byte("/e/b"), ACL: open},
		"closed session":        {Path: []byte("/a"), ACL: open, Session: 2},
		"relative path":         {Path: []byte("a"), ACL: open},
		"no ACL":                {Path: []byte("/a")},
		"negative cversion":     {Path: []byte("/a"), ACL: open, Creates: -1},
		"mortal system node":    {Path: []byte(systemPath), ACL: open, Container: true},
	} {
		_, err := buildFrom(t, 1, []Record{{Path: root, ACL: open}, {Path: []byte("/e"), ACL: open, Session: 1}, bad}, 1)
		if !errors.Is(err, ErrInconsistent) && !errors.Is(err, proto.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
