package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

// steadyWrites is slow enough to leave ZooKeeper ten seconds between snapshots.
var steadyWrites = load{workload: "set", sessions: 4, depth: 1024, rate: 5000}

const (
	quietTime = 3 * time.Second
	// maxSlowdown bounds p99.9 during work in the background, over p99.9 without.
	maxSlowdown = 3
)

// compareWithQuiet measures steady writes while work runs.
func (t *trial) compareWithQuiet(name string, quiet bench.Latency, lap bench.Lap, work func() error) error {
	start := time.Now()
	busy, err := t.latencyDuring(lap, work)
	if err != nil {
		return err
	}
	t.add(figure{label: name + ", per node", value: toMicros(time.Since(start)) / float64(t.size), unit: micros})
	t.add(figure{label: name + ": write p99.9 before", value: quiet.P999, unit: micros})
	t.add(figure{label: name + ": write p99.9 during", value: busy.P999, unit: micros})
	t.add(figure{label: name + ": during over before", value: busy.P999 / quiet.P999, unit: times, limit: maxSlowdown})
	return nil
}

func (t *trial) writesDuringSnapshot() error {
	return t.beside(t.server.Addr, steadyWrites, func(lap bench.Lap) error {
		var quiet bench.Latency
		// The writes themselves may set off a snapshot, which spoils the quiet figure.
		for spoiled := true; spoiled; {
			err := t.awaitNoSnapshot()
			if err != nil {
				return err
			}
			quiet, err = t.latencyDuring(lap, func() error {
				end := time.Now().Add(t.span(quietTime))
				return t.await(20*time.Millisecond, func() (_ bool, err error) {
					spoiled, err = t.snapshotting()
					return spoiled || time.Now().After(end), err
				})
			})
			if err != nil {
				return err
			}
		}
		if err := t.provokeSnapshot(); err != nil {
			return err
		}
		return t.compareWithQuiet("Snapshot", quiet, lap, t.awaitNoSnapshot)
	})
}

// provokeSnapshot writes until one begins. ZooKeeper counts transactions and Paddock bytes, and values of
// 4 KiB soon satisfy both.
func (t *trial) provokeSnapshot() error {
	return t.withConn(func(c *conn) error {
		filler := &nodes{root: t.root + "-filler", valueBytes: 4096}
		if err := filler.fill(c, 1); err != nil {
			return err
		}
		var stop atomic.Bool
		var group errgroup.Group
		group.Go(func() error {
			b := filler.sets(endless, 0)
			b.depth, b.stop, b.check = 256, &stop, nil
			b.request = func(i int, dst []byte) []byte { return filler.appendSet(0, int32(i+1), dst) }
			defer stop.Store(true)
			return c.do(b)
		})
		group.Go(func() error {
			defer stop.Store(true)
			return t.await(time.Millisecond, func() (bool, error) {
				begun, err := t.snapshotting()
				return begun || stop.Load(), err
			})
		})
		return group.Wait()
	})
}

// writesDuringCopy turns the standalone server's data into two members of an ensemble, and then starts the third.
func (t tree) writesDuringCopy() error {
	t.server.Kill()
	o := launch.EnsembleOptions{Options: t.Options(t.kind, t.jvmFlags), Voters: 3}
	e, err := launch.ConfigureEnsemble(o) // within the standalone server's folder, and removed with it
	if err != nil {
		return err
	}
	defer e.Close()
	blank, seeded := e.Members[0], e.Members[1:]
	for _, m := range seeded {
		if err := cloneData(t.server.DataDir, m.DataDir); err != nil {
			return err
		}
	}
	if err := t.spawn(seeded[0].Server, seeded[1].Server); err != nil {
		return err
	}
	leader, err := e.WaitLeader(seeded...)
	if err != nil {
		return err
	}
	t.step("copy", 0, func() error {
		err := t.beside(leader.Addr, steadyWrites, func(lap bench.Lap) error {
			pause := func() error { return t.sleep(t.span(quietTime)) }
			if err := pause(); err != nil { // the processes are new
				return err
			}
			quiet, err := t.latencyDuring(lap, pause)
			if err != nil {
				return err
			}
			return t.compareWithQuiet("Copy", quiet, lap, func() error { return t.spawn(blank.Server) })
		})
		if err != nil {
			return err
		}
		defer func(standalone *launch.Server) { t.server = standalone }(t.server)
		t.server = blank.Server
		return t.audit()
	})
	return nil
}

// cloneData copies a data directory. Snapshots are large and are not appended to, so they are linked.
func cloneData(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		within := strings.TrimPrefix(path, from)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to+within, 0o700)
		case isSnapshot(within):
			return os.Link(path, to+within)
		}
		return copyFile(path, to+within)
	})
}

// copyFile syncs the copy, or else the kernel would be writing it out during the measurement.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	defer target.Close()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.Sync()
}
