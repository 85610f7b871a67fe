//go:build interop

package mixed

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

// standalones are servers that know nothing of each other, and change no node by themselves.
func standalones(t *testing.T, count int, flags ...string) *ensemble {
	e := &ensemble{t: t, servers: map[int]*server{}}
	for id := 1; id <= count; id++ {
		s, err := launch.Configure(launch.Options{
			Program: zooKeeperProgram, Dir: filepath.Join(t.ArtifactDir(), fmt.Sprint(id)),
			Config: []string{"maxClientCnxns=0", fmt.Sprint("maxSessionTimeout=", lasting.Milliseconds())},
			Flags: append([]string{
				"-Dzookeeper.extendedTypesEnabled=true", "-Dznode.container.checkIntervalMs=3600000", "-Dzookeeper.snapCount=600",
				"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digest(superCredential),
			}, flags...),
		})
		rig.Must(t, err)
		t.Cleanup(s.Kill)
		e.servers[id] = &server{Member: &launch.Member{Server: s}}
	}
	return e
}

func (e *ensemble) restartAs(program launch.Program, id int) {
	e.t.Helper()
	e.servers[id].SetProgram(program)
	rig.Must(e.t, e.servers[id].Restart())
}

// randomWrite fails more often than not.
func randomWrite(r *rand.Rand) proto.Write {
	var path string
	for range 1 + r.IntN(3) {
		path += "/" + []string{"a", "b", "é", "żółw"}[r.IntN(4)]
	}
	switch r.IntN(8) {
	case 0:
		return set(path, strings.Repeat("v", r.IntN(3)*r.IntN(200)), proto.AnyVersion)
	case 1, 2, 3:
		return remove(path)
	case 4:
		return create(path, []proto.CreateMode{proto.ModeEphemeral, proto.ModeEphemeralSequential, proto.ModeContainer, proto.ModeTTL}[r.IntN(4)])
	}
	w := create(path, proto.ModePersistent)
	if w.Op = proto.OpCreate; r.IntN(2) == 0 {
		w.Data, w.ACL = nil, setACL(path, "ip", fmt.Sprint("192.0.2.", r.IntN(256))).ACL
	}
	return w
}

// writeAtRandom sends bursts from one session after another, until the server goes or stop says so.
func (s *server) writeAtRandom(r *rand.Rand, stop func(bursts int) bool) {
	for bursts := 0; !stop(bursts); bursts++ {
		c, err := s.connect(lasting)
		if err != nil {
			return
		}
		c.Queue(proto.OpAuth, authenticate(superCredential).body)
		for range 200 {
			switch w := randomWrite(r); r.IntN(8) {
			case 0:
				c.Queue(proto.OpMulti, client.AppendMulti(nil, w, randomWrite(r)))
			case 1:
				c.Queue(proto.OpSetACL, body(setACL(string(w.Path), "digest", fmt.Sprint("user:", r.Int()))))
			default:
				c.Queue(w.Op, body(w))
			}
		}
		if c.Sync() == nil && r.IntN(8) > 0 {
			_ = c.Close() // the server may have gone
		}
		c.Drop()
	}
}

func (e *ensemble) snapshots(id int) []zookeeper.File {
	dir, err := zookeeper.List(disk.OS{}, slog.Default(), filepath.Join(e.servers[id].DataDir, zookeeper.Folder))
	rig.Must(e.t, err)
	return dir.Snapshots
}

// killAtSnapshot kills ZooKeeper while it writes a snapshot that is not its first since the start, or soon after one.
func (e *ensemble) killAtSnapshot(id int, during bool) {
	s := e.servers[id]
	sizes := func() (sizes []int64) {
		for _, f := range e.snapshots(id) {
			info, err := os.Stat(f.Path)
			rig.Must(e.t, err)
			sizes = append(sizes, info.Size())
		}
		return sizes
	}
	before := len(sizes())
	rig.Eventually(e.t, "a snapshot", func() bool {
		rig.Must(e.t, s.Signal(syscall.SIGSTOP))
		if now := sizes(); len(now) > before+1 && during == (now[len(now)-1] < now[len(now)-2]/2) {
			return true
		}
		rig.Must(e.t, s.Signal(syscall.SIGCONT))
		return false
	})
	s.Kill()
}

// ZooKeeper is the judge. It starts on what Paddock exports, and on the whole log of what Paddock imports. It is
// spared the fuzzy snapshots, since 3.8.0 cannot replay over one that lacks a node's ACL (ZOOKEEPER-4846).
func TestRandomHistoriesImportAndExportToTheSameTree(t *testing.T) {
	t.Parallel()
	for seed, flags := range [][]string{
		{"-Dfile.encoding=US-ASCII"},
		{"-Dzookeeper.snapshot.compression.method=gz", "-Dzookeeper.digest.enabled=false"},
		{"-Dzookeeper.snapshot.compression.method=snappy"},
	} {
		t.Run(flags[0], func(t *testing.T) {
			const subject, judge = 1, 2
			e, r := standalones(t, 2, flags...), rand.New(rand.NewPCG(uint64(seed), 0))
			e.restartAs(zooKeeperProgram, subject)
			e.fill(subject, 5000)
			for _, duringSnapshot := range []bool{true, false} {
				done := make(chan struct{})
				go func() {
					defer close(done)
					e.servers[subject].writeAtRandom(r, func(int) bool { return false })
				}()
				e.killAtSnapshot(subject, duringSnapshot)
				<-done
				e.replaceData(judge, func(dir string) {
					rig.Must(t, os.CopyFS(dir, os.DirFS(e.servers[subject].DataDir)))
					for _, fuzzy := range e.snapshots(judge)[1:] {
						rig.Must(t, os.Remove(fuzzy.Path))
					}
				})
				e.restartAs(paddockProgram, subject)
				e.wantTree(e.readTree(judge), subject)
				if duringSnapshot && !strings.Contains(e.log(subject), "has not finished") {
					t.Error("the import met no unfinished snapshot")
				}

				e.servers[subject].writeAtRandom(r, func(bursts int) bool { return bursts == 10 })
				want := e.readTree(subject)
				e.replaceData(judge, func(dir string) {
					rig.NewShell(t).Run(filepath.Join(bin, "zk-snapshot"), "export", e.servers[subject].DataDir, dir).Expect(0)
				})
				e.wantTree(want, judge)
				e.servers[subject].Kill()
				e.run(subject, "zk-snapshot", "hand-back").Expect(0)
				e.restartAs(zooKeeperProgram, subject)
				e.wantTree(want, subject)
			}
		})
	}
}

func (e *ensemble) replaceData(id int, fill func(dir string)) {
	e.t.Helper()
	e.servers[id].Kill()
	rig.Must(e.t, os.RemoveAll(e.servers[id].DataDir))
	fill(e.servers[id].DataDir)
	e.restartAs(zooKeeperProgram, id)
}

func TestNothingIsTakenFromARunningZooKeeper(t *testing.T) {
	t.Parallel()
	e := standalones(t, 1)
	e.restartAs(zooKeeperProgram, 1)
	shell, dataDir := rig.NewShell(t), e.servers[1].DataDir
	shell.Run(filepath.Join(bin, "zk-server"), "0", dataDir).Expect(3).Says("ZooKeeper still runs", fmt.Sprint(e.servers[1].Pid()))
	e.fill(1, 10)
	e.run(1, "zk-snapshot", "hand-back").Expect(1).Says("ZooKeeper still runs")
	e.run(1, "zk-logdump", "--type", "create").Expect(0, "/root-1/9 ")
	e.run(1, "zk-snapshot", "verify").Expect(0, "No damage")

	// As from another container, where only the open file shows.
	other := t.TempDir()
	rig.Must(t, os.Symlink(filepath.Join(dataDir, zookeeper.Folder), filepath.Join(other, zookeeper.Folder)))
	shell.Run(filepath.Join(bin, "zk-server"), "0", other).Expect(3).Says("open for writing")
}
