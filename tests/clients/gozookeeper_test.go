package clients

import (
	"errors"
	"io"
	"log"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

const patience = time.Minute

var open = zk.WorldACL(zk.PermAll)

func connect(t *testing.T, addr string) *zk.Conn { return connectWith(t, addr, net.DialTimeout) }

func connectWith(t *testing.T, addr string, dial zk.Dialer) *zk.Conn {
	t.Helper()
	c, _, err := zk.Connect([]string{addr}, patience, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	expect(t, err, nil)
	t.Cleanup(c.Close)
	return c
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func create(t *testing.T, c *zk.Conn, path string, flags int32) string {
	t.Helper()
	created, err := c.Create(path, []byte("0"), flags, open)
	expect(t, err, nil)
	return created
}

func expectEvent(t *testing.T, watch <-chan zk.Event, kind zk.EventType, path string) {
	t.Helper()
	select {
	case e := <-watch:
		if e.Type != kind || e.Path != path {
			t.Fatalf("got %v on %q, want %v on %q", e.Type, e.Path, kind, path)
		}
	case <-time.After(patience):
		t.Fatalf("no %v on %q", kind, path)
	}
}

func TestGoCreateReadUpdateDelete(t *testing.T) {
	c := connect(t, start(t).Addr)
	create(t, c, "/a", 0)
	_, err := c.Create("/a", nil, 0, open)
	expect(t, err, zk.ErrNodeExists)
	child := create(t, c, "/a/n", zk.FlagEphemeral|zk.FlagSequence)
	names, stat, err := c.Children("/a")
	if err != nil || !slices.Equal(names, []string{"n0000000000"}) || stat.Cversion != 1 {
		t.Fatalf("children: %q, %+v, %v", names, stat, err)
	}
	if _, stat, err := c.Exists(child); err != nil || stat.EphemeralOwner != c.SessionID() {
		t.Fatalf("the ephemeral node of session %d: %+v, %v", c.SessionID(), stat, err)
	}

	_, err = c.Set("/a", []byte("new"), 1)
	expect(t, err, zk.ErrBadVersion)
	_, err = c.Set("/a", []byte("new"), 0)
	expect(t, err, nil)
	if data, stat, err := c.Get("/a"); err != nil || string(data) != "new" || stat.Version != 1 {
		t.Fatalf("after the update: %q, %+v, %v", data, stat, err)
	}

	expect(t, c.Delete("/a", 1), zk.ErrNotEmpty)
	expect(t, c.Delete(child, 0), nil)
	expect(t, c.Delete("/a", 1), nil)
	_, _, err = c.Get("/a")
	expect(t, err, zk.ErrNoNode)
}

func TestGoMultiIsAllOrNothing(t *testing.T) {
	c := connect(t, start(t).Addr)
	attempt := func(version int32) ([]zk.MultiResponse, error) {
		return c.Multi(&zk.CreateRequest{Path: "/m", Acl: open}, &zk.SetDataRequest{Path: "/m", Data: []byte("x")},
			&zk.CheckVersionRequest{Path: "/m", Version: version})
	}
	results, err := attempt(0)
	expect(t, err, zk.ErrBadVersion)
	expect(t, results[2].Error, zk.ErrBadVersion)
	_, _, err = c.Get("/m")
	expect(t, err, zk.ErrNoNode)

	results, err = attempt(1)
	expect(t, err, nil)
	if stat := results[1].Stat; results[0].String != "/m" || stat.Version != 1 || stat.Czxid != stat.Mzxid {
		t.Fatalf("results %+v with Stat %+v", results, stat)
	}
}

func TestGoACLs(t *testing.T) {
	addr := start(t).Addr
	owner, stranger := connect(t, addr), connect(t, addr)
	expect(t, owner.AddAuth("digest", []byte("alice:secret")), nil)
	_, err := owner.Create("/private", nil, 0, zk.AuthACL(zk.PermAll))
	expect(t, err, nil)
	acl, _, err := owner.GetACL("/private")
	if err != nil || !slices.Equal(acl, zk.DigestACL(zk.PermAll, "alice", "secret")) {
		t.Fatalf("ACL %v, %v", acl, err)
	}
	_, _, err = stranger.Get("/private")
	expect(t, err, zk.ErrNoAuth)

	_, err = owner.SetACL("/private", zk.WorldACL(zk.PermRead), 0)
	expect(t, err, nil)
	_, _, err = stranger.Get("/private")
	expect(t, err, nil)
	_, err = stranger.Set("/private", nil, -1)
	expect(t, err, zk.ErrNoAuth)
}

// The watcher is kept from reconnecting until the server has been killed, has come back and has taken writes.
func TestGoSessionAndWatchesSurviveARestart(t *testing.T) {
	server := start(t)
	var gate sync.Mutex
	watcher := connectWith(t, server.Addr, func(network, addr string, timeout time.Duration) (net.Conn, error) {
		gate.Lock()
		defer gate.Unlock()
		return net.DialTimeout(network, addr, timeout)
	})
	create(t, watcher, "/mine", zk.FlagEphemeral)
	session, watches := watcher.SessionID(), map[string]<-chan zk.Event{}
	var err error
	for _, path := range []string{"/changed", "/deleted", "/quiet"} {
		_, _, watches[path], err = watcher.GetW(create(t, watcher, path, 0))
		expect(t, err, nil)
	}
	_, _, watches["/created"], err = watcher.ExistsW("/created")
	expect(t, err, nil)
	_, _, watches["/"], err = watcher.ChildrenW("/")
	expect(t, err, nil)

	gate.Lock()
	expect(t, server.Restart(), nil)
	writer := connect(t, server.Addr)
	_, err = writer.Multi(&zk.SetDataRequest{Path: "/changed"}, &zk.DeleteRequest{Path: "/deleted"},
		&zk.CreateRequest{Path: "/created", Acl: open})
	gate.Unlock()
	expect(t, err, nil)

	expectEvent(t, watches["/changed"], zk.EventNodeDataChanged, "/changed")
	expectEvent(t, watches["/deleted"], zk.EventNodeDeleted, "/deleted")
	expectEvent(t, watches["/created"], zk.EventNodeCreated, "/created")
	expectEvent(t, watches["/"], zk.EventNodeChildrenChanged, "/")
	_, stat, err := watcher.Get("/mine")
	if err != nil || stat.EphemeralOwner != session || watcher.SessionID() != session {
		t.Fatalf("session %d became %d, and its node %+v, %v", session, watcher.SessionID(), stat, err)
	}
	expect(t, writer.Delete("/quiet", 0), nil)
	expectEvent(t, watches["/quiet"], zk.EventNodeDeleted, "/quiet")
}

func TestGoLockExcludes(t *testing.T) {
	const contenders, rounds = 4, 20
	addr := start(t).Addr
	c := connect(t, addr)
	create(t, c, "/count", 0)
	var holders atomic.Int32
	increment := func(c *zk.Conn) error {
		defer holders.Add(-1)
		if holders.Add(1) > 1 {
			return errors.New("two clients hold the lock")
		}
		data, _, err := c.Get("/count")
		if err != nil {
			return err
		}
		n, _ := strconv.Atoi(string(data)) // a bad number shows in the total
		_, err = c.Set("/count", []byte(strconv.Itoa(n+1)), -1)
		return err
	}
	var group errgroup.Group
	for range contenders {
		c := connect(t, addr)
		group.Go(func() (err error) {
			lock := zk.NewLock(c, "/lock", open)
			for i := 0; i < rounds && err == nil; i++ {
				err = errors.Join(lock.Lock(), increment(c), lock.Unlock())
			}
			return err
		})
	}
	expect(t, group.Wait(), nil)
	if data, _, err := c.Get("/count"); err != nil || string(data) != strconv.Itoa(contenders*rounds) {
		t.Fatalf("the count is %q, %v; want %d", data, err, contenders*rounds)
	}
}
