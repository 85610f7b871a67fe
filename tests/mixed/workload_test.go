//go:build interop

package mixed

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// exercise has a client of each server use every kind of write, and then compares the trees.
func (e *ensemble) exercise() {
	e.t.Helper()
	for _, id := range e.running() {
		c := e.dial(id)
		root := e.newRoot(c)
		e.useNodeTypes(c, root)
		e.useMultis(c, root)
		e.useIdentities(id, root)
		e.useWatches(id, root)
	}
	e.wantEqualTrees()
}

// useNodeTypes puts a sync behind every write. A ZooKeeper learner matches the answers by their order alone.
func (e *ensemble) useNodeTypes(c *client.Conn, root string) {
	e.t.Helper()
	null := create(root+"/null", proto.ModePersistent)
	null.Data = nil
	var requests []request
	for mode := proto.ModePersistent; mode.Valid(); mode++ {
		requests = append(requests, write(create(fmt.Sprint(root, "/mode-", int(mode)), mode)))
	}
	requests = append(requests,
		write(null), write(create(root+"/żółw", proto.ModePersistent)),
		write(set(root+"/mode-0", strings.Repeat("x", 100_000), 0)), write(set(root+"/mode-0", "", 1)),
		write(set(root+"/mode-0", "late", 1)).fails(proto.BadVersion),
		write(null).fails(proto.NodeExists),
		write(remove(root+"/absent")).fails(proto.NoNode),
		write(remove(root)).fails(proto.NotEmpty),
		write(create(root+"/mode-1/child", proto.ModePersistent)).fails(proto.NoChildrenForEphemerals),
		write(create(root+"/bad\x00", proto.ModePersistent)).fails(proto.BadArguments),
		write(setACL(root, "unknown", "")).fails(proto.InvalidACL),
	)
	var mixed []request
	for _, q := range requests {
		mixed = append(mixed, q, onPath(proto.OpSync, root), read(proto.OpExists, root, false))
	}
	e.send(c, mixed...)
}

// ZOOKEEPER-4026: releases before 3.8.2 cannot apply a create2 step.
func (e *ensemble) useMultis(c *client.Conn, root string) {
	e.t.Helper()
	m := root + "/multi"
	replies := e.send(c,
		multi(create(m, proto.ModePersistent), create(m+"/e", proto.ModeEphemeral), create(m+"/c", proto.ModeContainer),
			create(m+"/t", proto.ModeTTL), create(m+"/s", proto.ModePersistentSequential),
			create(m+"/gone", proto.ModePersistent), remove(m+"/gone"), set(m, "set", 0), check(m, 1)),
		multi(create(m+"/never", proto.ModePersistent), check(m, 0), remove(m+"/e")),
		read(proto.OpExists, m+"/e", false), read(proto.OpExists, m+"/never", false).fails(proto.NoNode))
	var want []byte
	for _, code := range []proto.Code{proto.OK, proto.BadVersion, proto.RuntimeInconsistency} {
		want = proto.AppendStepError(want, code)
	}
	if want = proto.AppendStepsEnd(want); !bytes.Equal(replies[1].Body, want) {
		e.t.Fatalf("a failed multi was answered with %x, want %x", replies[1].Body, want)
	}
}

// useIdentities needs the leader to learn who the client is from the server that it is connected to.
func (e *ensemble) useIdentities(id int, root string) {
	e.t.Helper()
	const credential = "user:password"
	owner, stranger, super := e.dial(id), e.dial(id), e.dial(id)
	e.send(owner, authenticate(credential))
	e.send(super, authenticate(superCredential))
	for i, acl := range []struct {
		scheme, id      string
		owner, stranger proto.Code
	}{
		{"auth", "", proto.OK, proto.NoAuth},
		{"digest", digest(credential), proto.OK, proto.NoAuth},
		{"ip", "127.0.0.0/8", proto.OK, proto.OK},
		{"ip", "192.0.2.1", proto.NoAuth, proto.NoAuth},
	} {
		path := fmt.Sprint(root, "/guarded-", i)
		change := write(set(path, "changed", proto.AnyVersion))
		e.send(owner, write(create(path, proto.ModePersistent)), write(setACL(path, acl.scheme, acl.id)))
		e.awaitQuiet() // a ZooKeeper leader goes by the old ACL until it has applied the new one itself
		e.send(owner, change.fails(acl.owner))
		e.send(stranger, change.fails(acl.stranger))
		e.send(super, change)
	}
}

// useWatches has every server report what a client of one does, and what the leader does by itself.
func (e *ensemble) useWatches(id int, root string) {
	e.t.Helper()
	box, item, brief := root+"/box", root+"/box/item", create(root+"/brief", proto.ModeTTL)
	c := e.dial(id)
	e.send(c, write(create(box, proto.ModeContainer)))
	var watchers []*client.Conn
	for _, other := range e.running() {
		w := e.dial(other)
		e.send(w, onPath(proto.OpSync, box), read(proto.OpGetData, box, true))
		rig.Must(e.t, w.AddWatch(item, proto.AddWatchPersistent))
		rig.Must(e.t, w.AddWatch(string(brief.Path), proto.AddWatchRecursive))
		watchers = append(watchers, w)
	}
	wantEverywhere := func(kind proto.EventType, path string) {
		e.t.Helper()
		for _, w := range watchers {
			e.wantEvent(w, kind, path)
		}
	}
	brief.TTLMs = 1
	e.send(c, write(create(item, proto.ModeEphemeral)), write(set(item, "changed", 0)), write(brief))
	wantEverywhere(proto.EventCreated, item)
	wantEverywhere(proto.EventDataChanged, item)
	wantEverywhere(proto.EventCreated, string(brief.Path))
	wantEverywhere(proto.EventDeleted, string(brief.Path))
	rig.Must(e.t, c.Close())
	wantEverywhere(proto.EventDeleted, item)
	wantEverywhere(proto.EventDeleted, box)
}

// fill creates nodes under a new root.
func (e *ensemble) fill(id, nodes int) {
	e.t.Helper()
	c := e.dial(id)
	root := e.newRoot(c)
	var requests []request
	for i := 0; i < nodes; i += 100 {
		var steps []proto.Write
		for j := i; j < min(i+100, nodes); j++ {
			steps = append(steps, create(fmt.Sprint(root, "/", j), proto.ModePersistent))
		}
		requests = append(requests, multi(steps...))
	}
	e.send(c, requests...)
}

// underLoad runs do while clients of the given servers write without a pause. None of them may see an error.
//
// The writes are those that replay over a fuzzy snapshot has got wrong: nodes that are deleted and made anew
// (ZOOKEEPER-3125, 3249), multis (3127), sessions that close (3144, 3145) and ACLs never seen before (3306, 4846).
func (e *ensemble) underLoad(ids []int, do func()) {
	e.t.Helper()
	var stop atomic.Bool
	var writers errgroup.Group
	for _, id := range ids {
		c := e.dial(id)
		root := e.newRoot(c)
		writers.Go(func() (err error) {
			for round := 0; err == nil && !stop.Load(); round++ {
				_, err = pipeline(c, churn(root, round)...)
			}
			return err
		})
		writers.Go(func() (err error) {
			for err == nil && !stop.Load() {
				err = visit(e.servers[id].Addr, root)
			}
			return err
		})
	}
	defer func() {
		e.t.Helper()
		stop.Store(true)
		if err := writers.Wait(); err != nil {
			e.t.Error("under load:", err)
		}
	}()
	do()
}

// churn replaces one of a few subtrees, and leaves a mark that no later round removes.
func churn(root string, round int) (requests []request) {
	const subtrees = 16
	dir := fmt.Sprint(root, "/", round%subtrees)
	if round >= subtrees {
		requests = append(requests, write(remove(dir+"/a")), multi(remove(dir+"/b"), remove(dir)))
	}
	return append(requests,
		multi(create(dir, proto.ModePersistent), create(dir+"/a", proto.ModeEphemeral)),
		write(create(dir+"/b", proto.ModeTTL)),
		write(setACL(dir+"/b", "digest", fmt.Sprint(root, ":", round))),
		write(set(dir, fmt.Sprint(round), 0)),
		write(set(dir, "late", 0)).fails(proto.BadVersion),
		onPath(proto.OpSync, dir),
		write(create(root+"/mark-", proto.ModePersistentSequential)))
}

// visit opens a session, gives it a node and closes it.
func visit(addr, root string) error {
	c, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer c.Drop()
	if _, err := c.Create(root+"/visitor-", nil, proto.ModeEphemeralSequential); err != nil {
		return err
	}
	return c.Close()
}
