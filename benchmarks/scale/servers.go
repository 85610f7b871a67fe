package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

// serverConfig goes to both servers. None of it makes Paddock faster.
var serverConfig = []string{
	"maxSessionTimeout=" + strconv.FormatInt(longTimeout.Milliseconds(), 10),
	"enforceQuota=true",
	// A JVM's own backlog is 50, and a dropped SYN costs a second.
	"clientPortListenBacklog=4096",
	// ZooKeeper needs minutes to copy ten million nodes, and may collect garbage for many seconds.
	"initLimit=150", "syncLimit=30",
}

// A reuse says which server a scenario is given.
type reuse int

const (
	// warmJVM is a new Paddock, so that its growth in memory shows, but the ZooKeeper of the last trial.
	warmJVM reuse = iota
	newServer
	noServer
)

type warmServer struct {
	*launch.Server
	jvmFlags []string
}

func discard(s *launch.Server) error {
	s.Kill()
	return os.RemoveAll(filepath.Dir(s.ConfigPath))
}

func (p *plan) dropWarmServer() error {
	warm := p.warm
	if p.warm = nil; warm == nil {
		return nil
	}
	return discard(warm.Server)
}

func (t *trial) withServer(r reuse, measure func(*trial) error) (err error) {
	keep := r == warmJVM && t.isZooKeeper()
	if t.warm != nil && (r != warmJVM || !slices.Equal(t.warm.jvmFlags, t.jvmFlags)) {
		if err := t.dropWarmServer(); err != nil {
			return err
		}
	}
	if r == noServer {
		return measure(t)
	}
	if keep && t.warm != nil {
		t.server, t.warm = t.warm.Server, nil
	} else {
		if t.server, err = launch.Start(t.Options(t.kind, t.jvmFlags)); err != nil {
			return err
		}
		err = t.warmUp()
	}
	if err == nil {
		err = measure(t)
	}
	if err == nil && keep {
		// The server must be idle while the other kind is measured.
		if err = inTurn(t.awaitNoSnapshot, t.pruneSnapshots); err == nil {
			t.warm = &warmServer{t.server, t.jvmFlags}
			return nil
		}
	}
	return errors.Join(err, discard(t.server))
}

// warmUp gives a JVM's compiler its time.
func (t *trial) warmUp() error {
	if !t.isZooKeeper() || t.warmup == 0 {
		return nil
	}
	return t.beside(t.server.Addr, load{"mix", 16, 64, 0}, func(bench.Lap) error { return t.sleep(t.span(t.warmup)) })
}

// spawn starts servers and waits until they serve, for as long as the step may take.
func (t *trial) spawn(servers ...*launch.Server) error {
	for _, s := range servers {
		if err := s.Spawn(); err != nil {
			return err
		}
	}
	for _, s := range servers {
		err := t.await(10*time.Millisecond, func() (bool, error) {
			if !s.Running() {
				return false, s.WaitServing() // which has the end of the log
			}
			_, err := s.Status()
			return err == nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isSnapshot knows both servers' snapshots by their path within the data directory.
func isSnapshot(path string) bool { return strings.Contains(path, "/snapshot") }

// snapshotting reports whether the server has a snapshot open, which neither kind tells in any other way.
func (t *trial) snapshotting() (bool, error) {
	dataDir, err := filepath.EvalSymlinks(t.server.DataDir)
	if err != nil {
		return false, err
	}
	dir := fmt.Sprintf("/proc/%d/fd", t.server.Pid())
	files, err := os.ReadDir(dir)
	return slices.ContainsFunc(files, func(fd os.DirEntry) bool {
		path, _ := os.Readlink(filepath.Join(dir, fd.Name())) // a file that has been closed since is no snapshot
		within, ok := strings.CutPrefix(path, dataDir)
		return ok && isSnapshot(within)
	}), err
}

func (t *trial) awaitNoSnapshot() error {
	return t.await(20*time.Millisecond, func() (bool, error) {
		busy, err := t.snapshotting()
		return !busy, err
	})
}

// pruneSnapshots keeps ZooKeeper from filling the disk: its own purge runs once an hour at best.
func (t *trial) pruneSnapshots() error {
	const keep = 3
	dir := filepath.Join(t.server.DataDir, "version-2")
	files, _ := os.ReadDir(dir) // Paddock has no such folder
	files = slices.DeleteFunc(files, func(f os.DirEntry) bool { return !isSnapshot("/" + f.Name()) })
	// The names end in a zxid without leading zeros, and are in alphabetical order.
	slices.SortStableFunc(files, func(a, b os.DirEntry) int { return len(a.Name()) - len(b.Name()) })
	for _, f := range files[:max(len(files)-keep, 0)] {
		if err := os.Remove(filepath.Join(dir, f.Name())); err != nil {
			return err
		}
	}
	return nil
}

var histogramTotal = regexp.MustCompile(`\nTotal\s+\d+\s+(\d+)`)

// footprint is Paddock's resident memory, but only ZooKeeper's live objects: a JVM's resident size follows
// its heap flags, and says nothing of what one more item costs.
func (t *trial) footprint() (float64, error) {
	if !t.isZooKeeper() {
		err := t.sleep(t.span(time.Second)) // an idle server returns its garbage
		usage, usageErr := t.server.Usage()
		return float64(usage.ResidentBytes), errors.Join(err, usageErr)
	}
	output, err := exec.CommandContext(t.ctx, "jcmd", strconv.Itoa(t.server.Pid()), "GC.class_histogram").Output()
	if err != nil {
		return 0, fmt.Errorf("jcmd: %w", err)
	}
	total := histogramTotal.FindSubmatch(output)
	if total == nil {
		return 0, fmt.Errorf("jcmd gives no total: %.80q", output)
	}
	return strconv.ParseFloat(string(total[1]), 64)
}

// memoryPerItem records by how much do makes the footprint grow.
func (t *trial) memoryPerItem(label string, items int, do func() error) error {
	before, err := t.footprint()
	if err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	after, err := t.footprint()
	if err == nil {
		t.add(figure{label: label, value: (after - before) / float64(items), unit: growthBytes})
	}
	return err
}
