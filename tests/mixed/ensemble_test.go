//go:build interop

package mixed

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	// patience bounds every wait. A JVM on a busy machine is slow at everything.
	patience     = time.Minute
	pollInterval = 50 * time.Millisecond

	direct, proxied = false, true
)

// An ensemble is the servers of one test. Its methods take server ids, and end the test when they fail.
type ensemble struct {
	*launch.Ensemble
	t        *testing.T
	servers  map[int]*server
	roots    int // top-level nodes handed out
	pinged   bool
	provoked *regexp.Regexp // complaints that the test causes on purpose
}

type server struct {
	*launch.Member
	zooKeeper bool // at first
	started   bool // and not killed since
}

// configure prepares a server for each letter of layout: P for Paddock and Z for ZooKeeper, in lower case for
// an observer. The test runs in parallel with others from here on.
func configure(t *testing.T, layout string, proxied bool) *ensemble {
	t.Parallel()
	observers := strings.Count(layout, "p") + strings.Count(layout, "z")
	members, err := launch.ConfigureEnsemble(launch.EnsembleOptions{
		Voters: len(layout) - observers, Observers: observers, Proxied: proxied,
		Program: paddockProgram, Dir: t.ArtifactDir(),
		Config: []string{
			"tickTime=500", "initLimit=60", "syncLimit=30", "maxClientCnxns=0", "paddock.failoverTimeout=5000",
			fmt.Sprint("maxSessionTimeout=", lasting.Milliseconds()),
		},
		Flags: []string{
			"-Dzookeeper.extendedTypesEnabled=true", "-Dznode.container.checkIntervalMs=100",
			"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digest(superCredential),
		},
	})
	rig.Must(t, err)
	e := &ensemble{Ensemble: members, t: t, servers: map[int]*server{}}
	for i, kind := range strings.ToUpper(layout) {
		s := &server{Member: members.Members[i], zooKeeper: kind == 'Z'}
		if e.servers[i+1] = s; s.zooKeeper {
			s.SetProgram(zooKeeperProgram)
		}
	}
	t.Cleanup(func() {
		e.kill(e.running()...)
		e.Close()
		e.auditLogs()
	})
	return e
}

func (e *ensemble) running() (ids []int) {
	for id := 1; id <= len(e.servers); id++ {
		if e.servers[id].started {
			ids = append(ids, id)
		}
	}
	return ids
}

func (e *ensemble) await(what string, done func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			e.t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func (e *ensemble) spawn(ids ...int) {
	e.t.Helper()
	for _, id := range ids {
		rig.Must(e.t, e.servers[id].Spawn())
		e.servers[id].started = true
	}
}

// start adds servers, and returns the leader once all serve.
func (e *ensemble) start(ids ...int) int {
	e.t.Helper()
	e.spawn(ids...)
	return e.leader()
}

// startUnder starts an ensemble of three voters whose logs are equal, so that the given one leads.
func (e *ensemble) startUnder(leader int) {
	e.t.Helper()
	e.spawn(leader, leader-1)
	e.wantLeader(leader)
	for id, s := range e.servers {
		if !s.started {
			e.spawn(id)
		}
	}
	e.wantLeader(leader)
}

// leader waits until one server leads and all others that were started serve.
func (e *ensemble) leader() (leader int) {
	e.t.Helper()
	e.await("a leader that all follow", func() bool {
		leaders := 0
		for _, id := range e.running() {
			if !e.servers[id].Running() {
				e.t.Fatalf("server %d has ended by itself", id)
			}
			status, err := e.servers[id].Status()
			if err != nil {
				return false
			}
			if status.Mode == "leader" {
				leader, leaders = id, leaders+1
			}
		}
		return leaders == 1
	})
	e.keepPinging()
	return leader
}

func (e *ensemble) wantLeader(want int) {
	e.t.Helper()
	if got := e.leader(); got != want {
		e.t.Fatalf("server %d leads, not %d", got, want)
	}
}

func (e *ensemble) status(id int) launch.Status {
	e.t.Helper()
	var status launch.Status
	e.await(fmt.Sprint("the status of server ", id), func() bool {
		var err error
		status, err = e.servers[id].Status()
		return err == nil
	})
	return status
}

func (e *ensemble) kill(ids ...int) {
	e.t.Helper()
	for _, id := range ids {
		s := e.servers[id]
		if s.started && !s.Running() {
			e.t.Errorf("server %d has ended by itself: %v", id, s.Wait())
		}
		s.Kill()
		s.started = false
	}
}

func (e *ensemble) wipe(id int) {
	e.t.Helper()
	e.kill(id)
	rig.Must(e.t, e.servers[id].Wipe())
}

// awaitLogged waits until a server's files hold the text.
func (e *ensemble) awaitLogged(id int, text string) {
	e.t.Helper()
	e.await(fmt.Sprintf("server %d to write %q", id, text), func() (found bool) {
		// An error is a file that was renamed meanwhile.
		_ = filepath.WalkDir(e.servers[id].DataDir, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			found = found || bytes.Contains(content, []byte(text))
			return nil
		})
		return found
	})
}

// strand kills the leader of a proxied ensemble once it has logged a create that no other server has seen,
// and returns the next leader. The two others have equal logs.
func (e *ensemble) strand(leader int, path string) int {
	e.t.Helper()
	c, old := e.dial(leader), e.servers[leader].Member
	e.awaitQuiet()
	others := func(do func(from, to *launch.Member)) {
		for _, m := range e.Members {
			if m != old {
				do(old, m)
			}
		}
	}
	others(e.Pause)
	c.Queue(proto.OpCreate, body(create(path, proto.ModePersistent)))
	rig.Must(e.t, c.Flush())
	e.awaitLogged(leader, path)
	e.kill(leader)
	others(e.Cut)
	defer e.Heal()
	return e.leader()
}

// awaitQuiet waits until all servers have applied the same transactions.
func (e *ensemble) awaitQuiet() {
	e.t.Helper()
	e.await("equal zxids", func() bool {
		zxids := map[proto.Zxid]bool{}
		for _, id := range e.running() {
			zxids[e.status(id).Zxid] = true
		}
		return len(zxids) == 1
	})
}

// word returns a server's answer to srvr, or nothing.
func (e *ensemble) word(id int) string {
	answer, _ := client.Word(e.servers[id].Addr, "srvr", time.Second)
	return answer
}
