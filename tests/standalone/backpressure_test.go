package standalone

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestUnreadRepliesHoldLittleMemoryAndDelayNobody(t *testing.T) {
	for name, writes := range map[string]bool{"reads": false, "reads between writes": true} {
		t.Run(name, func(t *testing.T) {
			p := rig.Start(t)
			hog, other := dial(t, p.Addr), dial(t, p.Addr)
			create(t, hog, "/big", megabyte, proto.ModePersistent)
			before, err := p.Usage()
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			must(t, err)

			// setACL leaves the data alone, and its version tells which writes a read has seen.
			write := proto.Write{Op: proto.OpSetACL, Path: []byte("/big"), ACL: proto.OpenACL, Version: proto.AnyVersion}
			reads := scaled(2000, 100)
			var xids []int32
			for range reads {
				if writes {
					xids = append(xids, hog.Queue(write.Op, write.Append(nil)))
				}
				xids = append(xids, hog.Queue(proto.OpGetData, client.AppendRead(nil, "/big", false)))
			}
			must(t, hog.Flush())
			awaitStall(t, p.Addr)
			for range 50 {
				wantServed(t, other)
			}
			after, err := p.Usage()
			must(t, err)
			grown := after.ResidentBytes - before.ResidentBytes
			if t.Logf("resident memory grew by %d KiB", grown>>10); grown > 12<<20 {
				t.Error("that is more than a few MB")
			}

			for written := int32(0); len(xids) > 0; xids = xids[1:] {
				if writes {
					await(t, hog, xids[0])
					xids, written = xids[1:], written+1
				}
				r := await(t, hog, xids[0])
				if data, stat := r.Bytes(), r.Stat(); !bytes.Equal(data, megabyte) || stat.Aversion != written {
					t.Fatalf("read %d has %d bytes, and saw %d writes of %d", xids[0], len(data), stat.Aversion, written)
				}
			}
			wantServed(t, hog)
		})
	}
}

func TestWritesWaitInTheSocketWhileTheDiskIsStuck(t *testing.T) {
	g := &gate{matches: rig.Change.ToLog}
	s := serveOn(t, g.on(twin.New(1)))
	defer g.open()
	writer, reader := dial(t, s.Addr), dial(t, s.Addr)
	create(t, writer, "/n", nil, proto.ModePersistent)
	g.shut()
	var xids []int32
	for range 20 {
		xids = append(xids, queueSet(writer, "/n", megabyte))
	}
	var sending errgroup.Group
	sending.Go(writer.Flush)
	eventually(t, "a write to the log", g.holding)
	awaitStall(t, s.Addr)
	if taken := srvr(t, s.Addr).Outstanding; taken < 1 || taken > 4 {
		t.Errorf("the server took in %d writes of 1 MB", taken)
	}
	if _, stat, err := reader.Get("/n"); err != nil || stat.Version != 0 {
		t.Errorf("before any sync a reader got version %d and %v", stat.Version, err)
	}
	g.open()
	must(t, sending.Wait())
	for i, xid := range xids {
		if version := await(t, writer, xid).Stat().Version; int(version) != i+1 {
			t.Fatalf("write %d made version %d", i+1, version)
		}
	}
}

// Each burst takes its connection off a loop and back while replies and events arrive for it. A wake-up lost
// on the way leaves a reply unsent.
func TestConnectionsThatKeepPausingMissNothing(t *testing.T) {
	s := serve(t)
	setup := dial(t, s.Addr)
	create(t, setup, "/big", megabyte[:300_000], proto.ModePersistent)
	create(t, setup, "/count", nil, proto.ModePersistent)
	const clients, writesPerBurst = 6, 3
	bursts := scaled(100, 15)
	var conns []*client.Conn
	for range clients {
		c := dial(t, s.Addr)
		must(t, c.AddWatch("/count", proto.AddWatchPersistent))
		conns = append(conns, c)
	}
	var group errgroup.Group
	for _, c := range conns {
		group.Go(func() error {
			for burst := range bursts {
				var xids []int32
				for range writesPerBurst {
					for range burst % 8 {
						xids = append(xids, c.Queue(proto.OpGetData, client.AppendRead(nil, "/big", false)))
					}
					xids = append(xids, queueSet(c, "/count", nil))
				}
				if err := c.Flush(); err != nil {
					return err
				}
				for _, xid := range xids {
					if reply, err := c.Await(xid); err != nil || reply.Code != proto.OK {
						return errors.Join(reply.Code, err)
					}
				}
			}
			return nil
		})
	}
	must(t, group.Wait())
	for _, c := range conns {
		must(t, c.Sync())
		if want := clients * bursts * writesPerBurst; len(c.Events) != want {
			t.Errorf("%d events of %d arrived", len(c.Events), want)
		}
	}
}

func TestAClientThatNeverReadsLosesItsSession(t *testing.T) {
	s := serve(t, shortSessions)
	c := clog(t, s.Addr, time.Second)
	awaitLine(t, s, "has read nothing", "timeout=1s", from(c.Socket()))
	awaitLine(t, s, "session expired", c.Granted.Session.String())
}

func TestAClientThatVanishesWhilePausedFreesItsPlace(t *testing.T) {
	s := serve(t)
	clog(t, s.Addr, patience).Drop()
	eventually(t, "srvr to be the only connection", func() bool { return srvr(t, s.Addr).Connections == 1 })
}

func TestALargeDirectoryIsListedWhole(t *testing.T) {
	s := serve(t, func(cfg *config.Config) { cfg.SnapshotLogBytes = 1 << 20 })
	c, other := dial(t, s.Addr), dial(t, s.Addr)
	const nameBytes = 200
	count := scaled(30_000, 6000) // above 1 MiB, a listing leaves the event loop
	createChildren(t, c, "/dir", count, nameBytes, proto.ModePersistent)

	add := proto.Write{Op: proto.OpCreate, Path: fmt.Appendf(nil, "/dir/%0*d", nameBytes, count), ACL: proto.OpenACL}
	first := c.Queue(proto.OpGetChildren, client.AppendRead(nil, "/dir", true))
	write := c.Queue(add.Op, add.Append(nil))
	second := c.Queue(proto.OpGetChildren2, client.AppendRead(nil, "/dir", false))
	must(t, c.Flush())
	wantServed(t, other)
	wantListing := func(xid int32, count int) {
		names := slices.Collect(await(t, c, xid).Strings().All)
		if len(names) != count {
			t.Fatalf("listed %d children of %d", len(names), count)
		}
		for i, name := range names {
			if string(name) != fmt.Sprintf("%0*d", nameBytes, i) {
				t.Fatalf("child %d is %q", i, name)
			}
		}
	}
	wantListing(first, count)
	if await(t, c, write); len(c.Events) != 1 {
		t.Errorf("the listing's watch gave %v", c.Events)
	}
	wantListing(second, count+1)
	wantServed(t, c)
}
