package standalone

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestRunningOutOfDescriptorsRefusesOnlyNewConnections(t *testing.T) {
	t.Setenv("GOMAXPROCS", "2") // each event loop takes descriptors
	const limit = 80
	p := rig.Configure(t, fmt.Sprint("-n ", limit), "maxClientCnxns=0", "paddock.snapshotLogBytes=4096")
	must(t, p.Restart())
	conns := []*client.Conn{clog(t, p.Addr, patience)}
	for len(conns) <= limit {
		c, err := client.Dial(p.Addr)
		if err != nil {
			wantError(t, err, client.ErrRefused)
			break
		}
		defer c.Drop()
		conns = append(conns, c)
	}
	awaitLine(t, p, "too many open files", "ulimit -n", "client=127.0.0.1:", fmt.Sprint("limit=", limit))

	unclog(t, conns[0])
	count := func(pattern string) int {
		paths, err := filepath.Glob(filepath.Join(p.DataDir, "paddock", pattern))
		must(t, err)
		return len(paths)
	}
	segments, snapshots := count("log-1/0*"), count("snapshots-1/*.snap")
	eventually(t, "a new segment and a new snapshot", func() bool {
		_, err := conns[0].Set("/", megabyte, proto.AnyVersion)
		must(t, err)
		return count("log-1/0*") > segments && count("snapshots-1/*.snap") > snapshots
	})
	for _, c := range conns { // all pause at once, which takes a descriptor for a moment
		for range 6 {
			c.Queue(proto.OpGetData, client.AppendRead(nil, "/", false))
		}
		must(t, c.Flush())
	}
	for _, c := range conns {
		for range 6 {
			_, err := c.Next()
			must(t, err)
		}
		wantServed(t, c)
	}
	if trouble := rig.Lines(p.Log(), "level=ERROR"); len(trouble) > 0 {
		t.Errorf("the server complained: %q", trouble)
	}
	conns[0].Drop()
	awaitAdmission(t, p.Addr)
}

func TestAcceptingGoesOnAfterItHasFailed(t *testing.T) {
	p := rig.Start(t)
	c := dial(t, p.Addr)
	var normal unix.Rlimit
	must(t, unix.Prlimit(p.Pid(), unix.RLIMIT_NOFILE, nil, &normal))
	must(t, unix.Prlimit(p.Pid(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: normal.Max}, nil))
	dialRaw(t, p.Addr)
	awaitLine(t, p, "cannot accept connections", "too many open files")
	wantServed(t, c)
	must(t, unix.Prlimit(p.Pid(), unix.RLIMIT_NOFILE, &normal, nil))
	awaitAdmission(t, p.Addr)
}

// fillUp writes until the server stops, checks that it says why, and returns what it had acknowledged.
func fillUp(t *testing.T, p rig.Process, cause error) (acked []string) {
	t.Helper()
	must(t, p.Restart())
	c := dial(t, p.Addr)
	for len(acked) < 1000 {
		path, err := c.Create("/n", megabyte[:50_000], proto.ModePersistentSequential)
		if client.Closed(err) && len(acked) > 0 {
			wantExit(t, p.Wait(), exitFailure)
			awaitLine(t, p, "writes can no longer be made durable", cause.Error())
			return acked
		}
		must(t, err)
		acked = append(acked, path)
	}
	t.Fatal("the server acknowledges more than the disk can hold")
	return nil
}

func wantKept(t *testing.T, p rig.Process, acked []string) {
	t.Helper()
	must(t, p.Restart())
	c := dial(t, p.Addr)
	for _, path := range acked {
		if data, _, err := c.Get(path); err != nil || string(data) != string(megabyte[:50_000]) {
			t.Fatalf("%s has %d bytes: %v", path, len(data), err)
		}
	}
	wantServed(t, c)
}

func TestAFullDiskStopsTheServerAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=4m")
	if errors.Is(err, os.ErrPermission) {
		t.Skip("mounting a small disk needs privileges")
	}
	must(t, err)
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	ballast := filepath.Join(dir, "ballast")
	must(t, os.WriteFile(ballast, make([]byte, 2<<20), 0o600))
	p := rig.Configure(t, "", "dataDir="+dir)
	acked := fillUp(t, p, unix.ENOSPC)
	must(t, os.Remove(ballast))
	wantKept(t, p, acked)
}

func TestAFileSizeLimitStopsTheServerAndLosesNothing(t *testing.T) {
	p := rig.Configure(t, "-f 2048")
	acked := fillUp(t, p, unix.EFBIG)
	wantKept(t, rig.Configure(t, "", "dataDir="+p.DataDir), acked)
}

// keepsAlive reports whether the server's end of a connection has its keep-alive timer running.
func keepsAlive(t *testing.T, socket net.Conn) bool {
	t.Helper()
	theirs, ours := socket.RemoteAddr().(*net.TCPAddr), socket.LocalAddr().(*net.TCPAddr)
	ends := fmt.Sprintf(":%04X 0100007F:%04X 01 ", theirs.Port, ours.Port)
	var timer string
	eventually(t, "the connection to fall idle", func() bool {
		table, err := os.ReadFile("/proc/net/tcp")
		must(t, err)
		for _, line := range rig.Lines(string(table), ends) {
			timer = strings.Fields(line)[5][:2]
		}
		return timer == "00" || timer == "02" // none or keep-alive; the others hide it
	})
	return timer == "02"
}

func TestKeepAliveStaysAsConfiguredAcrossAPause(t *testing.T) {
	for _, want := range []bool{false, true} {
		s := serve(t, func(cfg *config.Config) { cfg.ClientTCPKeepAlive = want })
		fresh, paused := dial(t, s.Addr), clog(t, s.Addr, patience)
		unclog(t, paused)
		wantServed(t, paused)
		if a, b := keepsAlive(t, fresh.Socket()), keepsAlive(t, paused.Socket()); a != want || b != want {
			t.Errorf("clientTcpKeepAlive=%v gives %v, and %v after a pause", want, a, b)
		}
	}
}
