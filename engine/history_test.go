package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// A crowd sends random writes to a few paths, whatever the earlier ones led to.
type crowd struct {
	*rand.Rand
	w     *world
	users [3]*user
}

func newCrowd(t testing.TB, seed uint64) *crowd {
	c := &crowd{Rand: rand.New(rand.NewPCG(seed, 0)), w: newWorld(t)}
	c.w.log = []proto.Txn{}
	for i := range c.users {
		c.users[i] = c.w.user()
	}
	return c
}

func (c *crowd) path() (path string) {
	for range 1 + c.IntN(2) + c.IntN(2) {
		path += []string{"/a", "/b"}[c.IntN(2)]
	}
	return path
}

func (c *crowd) acl() proto.ACL {
	if c.IntN(2) == 0 {
		return proto.OpenACL
	}
	return proto.MakeACL(grant(proto.PermAll&^proto.Perm(c.IntN(8)/7*2), "ip", fmt.Sprint("192.0.2.0/", 21+c.IntN(4))))
}

func (c *crowd) step() call {
	switch path := c.path(); c.IntN(12) {
	case 0, 1, 2:
		return createAs(path, []proto.CreateMode{0, 0, proto.ModeEphemeral, proto.ModeContainer}[c.IntN(4)], c.acl())
	case 3:
		return createAs(path, proto.ModeEphemeralSequential, c.acl())
	case 4:
		return createTTL(path, proto.ModeTTL, 1+c.Int64N(20))
	case 5, 6, 7:
		return remove(path)
	case 8:
		return versioned([]proto.Op{proto.OpCheck, proto.OpSetData, proto.OpDelete}[c.IntN(3)], path, c.Int32N(2))
	}
	return set(c.path(), strings.Repeat("x", c.IntN(3)*c.IntN(100)))
}

// send prepares a request or two.
func (c *crowd) send() {
	c.w.nowMs++
	i := c.IntN(len(c.users))
	switch u, dice := c.users[i], c.IntN(20); {
	case dice == 0:
		rules := &c.w.preparer.rules
		bound := rules.MaxTxnBytes
		rules.MaxTxnBytes *= c.IntN(2) // so that half of the closes list no paths
		u.send(closeSession)
		rules.MaxTxnBytes, c.users[i] = bound, c.w.open()
		u.send(c.step())
	case dice < 3:
		u.send(setACL(c.path(), c.acl()))
	case dice < 5:
		path := c.path()
		u.send(multi(remove(path), createAs(path, proto.CreateMode(c.IntN(2)), c.acl())))
	case dice < 7:
		u.send(multi(c.step(), c.step(), c.step()))
	default:
		u.send(c.step())
	}
}

func TestPipelineDepthChangesNothing(t *testing.T) {
	history := func(seed uint64, depth int) *world {
		c := newCrowd(t, seed)
		for range 2000 {
			c.send()
			c.w.commit(depth)
		}
		c.w.commit(0)
		return c.w
	}
	for seed := range uint64(scaled(5)) {
		want := history(seed, 0)
		for _, depth := range []int{1, 7, 100, 1 << 20} {
			got := history(seed, depth)
			for i, txn := range got.log {
				if !bytes.Equal(txn, want.log[i]) {
					t.Fatalf("seed %d, depth %d: %v differs:\n got %q\nwant %q",
						seed, depth, txn.Header().Op, txn, want.log[i])
				}
			}
			sameTree(t, got.tree.Dump(), want.tree.Dump())
		}
	}
}

// oneStripe is a size of section that the first stripe fills.
const oneStripe = 2

// snapshot captures a tree, and calls between after each section.
func snapshot(tree *Tree, size int, between func()) (sections [][]byte, start, end proto.Zxid) {
	capture := tree.Capture()
	defer capture.Close()
	for section, ok := capture.next(nil, size); ok; section, ok = capture.next(nil, size) {
		sections = append(sections, section)
		between()
	}
	start, end = capture.Range()
	return sections, start, end
}

// restore loads sections on two goroutines, then replays a log.
func restore(t testing.TB, sections [][]byte, log []proto.Txn) (*Tree, error) {
	loader := NewLoader()
	defer loader.Close()
	var errs [2]error
	var loading sync.WaitGroup
	for i := range errs {
		loading.Go(func() {
			for j := len(sections) - 1 - i; j >= 0 && errs[i] == nil; j -= len(errs) {
				errs[i] = loader.Load(sections[j])
			}
		})
	}
	loading.Wait()
	err := errors.Join(errs[:]...)
	for i := 0; i < len(log) && err == nil; i++ {
		err = loader.Replay(log[i])
	}
	if err != nil {
		return nil, err
	}
	loader.Spread = func(jobs int, run func(int)) {
		var running sync.WaitGroup
		for job := range jobs {
			running.Go(func() { run(job) })
		}
		running.Wait()
	}
	tree, err := loader.Finish()
	if err == nil {
		t.Cleanup(tree.Close)
	}
	return tree, err
}

func TestALargeTreeIsIndexedAlikeInSeveralJobs(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	for dir, size := range []int{1, 2 * nodesPerJob, 3, nodesPerJob / 2, 0, nodesPerJob / 2} {
		u.send(create(fmt.Sprint("/", dir), "x"))
		for i := range size {
			u.send(createAs(fmt.Sprint("/", dir, "/", i), proto.ModeContainer, proto.OpenACL))
			if i%100 == 0 {
				u.send(create(fmt.Sprint("/", dir, "/", i, "/leaf"), "xyz"))
			}
		}
		w.commit(0)
	}
	sections, _, _ := snapshot(w.tree, sectionBytes, func() {})
	sameTree(t, mustRestore(t, sections, nil).Dump(), w.tree.Dump())
}

func mustRestore(t testing.TB, sections [][]byte, log []proto.Txn) *Tree {
	t.Helper()
	tree, err := restore(t, sections, log)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestFuzzySnapshotAndReplayGiveTheLiveTree(t *testing.T) {
	for seed := range uint64(scaled(20)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newCrowd(t, seed)
			w := c.w
			run := func(requests int) {
				for range requests {
					c.send()
					w.reap(w.preparer.Reapable(w.nowMs, c.IntN(2)))
					w.commit(c.IntN(4))
				}
			}
			run(200)
			sections, start, end := snapshot(w.tree, oneStripe, func() { run(c.IntN(8) / 7) })
			run(200)

			// The zxid of log[i] is i+1. What recovery does not replay, it applies.
			replayed := end + proto.Zxid(seed%2*100)
			tree := mustRestore(t, sections, w.log[start:replayed])
			sameTree(t, tree.Dump(), mustRestore(t, nil, w.log[:replayed]).Dump())
			for _, txn := range w.log[replayed:] {
				if err := tree.Apply(txn); err != nil {
					t.Fatal(err)
				}
			}
			sameTree(t, tree.Dump(), w.tree.Dump())

			if _, err := restore(t, sections, w.log[start:end-1]); !errors.Is(err, ErrInconsistent) {
				t.Errorf("with a log that ends too soon: %v", err)
			}
		})
	}
}

// sampleSnapshot has every kind of node and record.
func sampleSnapshot(t testing.TB, size int) (w *world, sections [][]byte, log []proto.Txn) {
	w = newWorld(t)
	u, leaver := w.user(), w.user()
	u.must(create("/p", "data"), createAs("/p/e", proto.ModeEphemeral, anyone(proto.PermRead)),
		createAs("/c", proto.ModeContainer, proto.OpenACL), createTTL("/t", proto.ModeTTL, 0x77))
	w.nowMs++
	u.must(set("/p", "new"), set("/p", "newer"), set("/p", "newest"),
		setACL("/p", proto.OpenACL), setACL("/p", proto.OpenACL))
	leaver.must(createAs("/gone", proto.ModeEphemeral, proto.OpenACL))
	w.log, w.preparer.rules.MaxTxnBytes = []proto.Txn{}, 0
	sections, _, _ = snapshot(w.tree, size, sync.OnceFunc(func() { leaver.must(closeSession) }))
	return w, sections, w.log
}

// Snapshots on users' disks are in this format. A change to the fixture needs a new format version.
func TestSnapshotFormatIsFixed(t *testing.T) {
	w, sections, log := sampleSnapshot(t, oneStripe)
	sameTree(t, mustRestore(t, sections, log).Dump(), w.tree.Dump())
	equal(t, "sections", len(sections), 4096+1)
	var got strings.Builder
	for i, section := range sections {
		if text := fmt.Sprintf("%x", section); text != fmt.Sprintf("01%08x%016x00000000", i, int64(w.tree.Zxid())) {
			got.WriteString(text + "\n") // all but the stripes that were empty at the end
		}
	}
	want, err := os.ReadFile("testdata/sections.hex")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the sections", "\n"+got.String(), "\n"+string(want))
}

func TestIncompleteSnapshotIsRefused(t *testing.T) {
	_, sections, log := sampleSnapshot(t, 40<<10)
	for i, section := range sections {
		others := slices.Delete(slices.Clone(sections), i, i+1)
		for name, damaged := range map[string][][]byte{
			"missing":  others,
			"repeated": append(slices.Clip(sections), section),
			"cut":      append(slices.Clip(others), section[:len(section)-1]),
		} {
			if _, err := restore(t, damaged, log); !errors.Is(err, ErrInconsistent) && !errors.Is(err, proto.ErrMalformed) {
				t.Errorf("section %d %s: %v", i, name, err)
			}
		}
	}
}

func txnOf(zxid proto.Zxid, op proto.Op, body []byte) proto.Txn {
	return append((&proto.TxnHeader{Session: 1, Zxid: zxid, Op: op}).Append(nil), body...)
}

func TestForeignHistoryIsRefused(t *testing.T) {
	change := func(zxid proto.Zxid, op proto.Op, path string) proto.Txn {
		return txnOf(zxid, op, (&proto.Change{Op: op, Path: []byte(path), ACL: proto.OpenACL}).Append(nil))
	}
	for name, txn := range map[string]proto.Txn{
		"gap":                   change(4, proto.OpCreate, "/a"),
		"repeat":                change(2, proto.OpCreate, "/a"),
		"second create":         change(3, proto.OpCreate, "/e"),
		"orphan":                change(3, proto.OpCreate, "/a/b"),
		"child of an ephemeral": change(3, proto.OpCreate, "/e/b"),
		"missing node":          change(3, proto.OpSetData, "/a"),
		"ephemeral of no session": append((&proto.TxnHeader{Session: 2, Zxid: 3, Op: proto.OpCreate}).Append(nil),
			(&proto.Change{Op: proto.OpCreate, Path: []byte("/a"), ACL: proto.OpenACL, Ephemeral: true}).Append(nil)...),
		"delete of a parent": change(3, proto.OpDelete, "/zookeeper"),
	} {
		w := newWorld(t)
		w.log = []proto.Txn{}
		w.user().must(createAs("/e", proto.ModeEphemeral, proto.OpenACL))
		if err := w.tree.Apply(txn); !errors.Is(err, ErrInconsistent) {
			t.Errorf("%s, applied: %v", name, err)
		}
		if _, err := restore(t, nil, append(w.log, txn)); !errors.Is(err, ErrInconsistent) {
			t.Errorf("%s, replayed: %v", name, err)
		}
	}
}
