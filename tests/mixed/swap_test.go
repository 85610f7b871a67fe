//go:build interop

package mixed

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// These tests follow docs/migration.md.

// run runs a program of the installation, with a server's zoo.cfg as its last argument.
func (e *ensemble) run(id int, program string, args ...string) rig.Result {
	e.t.Helper()
	return rig.NewShell(e.t).Run(append(append([]string{filepath.Join(bin, program)}, args...), e.servers[id].ConfigPath)...)
}

func (e *ensemble) stop(id int) {
	_ = e.servers[id].Stop() // a JVM's status is 143
	e.servers[id].started = false
}

func (e *ensemble) swapToPaddock(id int) {
	e.t.Helper()
	e.stop(id)
	e.servers[id].SetProgram(paddockProgram)
	e.start(id)
}

func (e *ensemble) swapToZooKeeper(id int) {
	e.t.Helper()
	e.stop(id)
	e.run(id, "zk-snapshot", "hand-back").Expect(0, "ZooKeeper can now start")
	e.servers[id].SetProgram(zooKeeperProgram)
	e.start(id)
}

// startWitnesses returns a function that has the Curator clients check that they have lost nothing, and one that ends them.
func (e *ensemble) startWitnesses() (check, finish func()) {
	var addrs []string
	for _, m := range e.Members {
		addrs = append(addrs, m.Addr)
	}
	argv := append(rig.CuratorProgram(e.t, "testdata/Witness.java"), strings.Join(addrs, ","))
	cmd := exec.CommandContext(e.t.Context(), argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	rig.Must(e.t, errors.Join(inErr, outErr, cmd.Start()))
	lines := bufio.NewScanner(stdout)
	expect := func(want string) {
		e.t.Helper()
		if !lines.Scan() || lines.Text() != want {
			err := cmd.Wait()
			e.t.Fatalf("the clients ended with %v:\n%s", err, stderr.String()[max(0, stderr.Len()-4000):])
		}
	}
	check = func() {
		e.t.Helper()
		fmt.Fprintln(stdin)
		expect("ok")
	}
	return check, func() {
		e.t.Helper()
		stdin.Close()
		expect("passed")
		rig.Must(e.t, cmd.Wait())
	}
}

func TestSwappingToPaddockAndBackAndAgainUnderCurator(t *testing.T) {
	e := configure(t, "ZZZ", direct)
	// ZOOKEEPER-4394: a ZooKeeper that joins another under load may fail at its first sync.
	e.provoked = regexp.MustCompile(`because "pif" is null|InstanceAlreadyExistsException`)
	e.startUnder(3)
	e.exercise()
	check, finish := e.startWitnesses()
	check()
	for round, swap := range []func(int){e.swapToPaddock, e.swapToZooKeeper, e.swapToPaddock} {
		for i := range 3 {
			swap(1 + (round+2*i)%3) // so the leader goes first in some rounds, and last in others
			check()
			if round == 0 && i == 1 {
				e.run(1, "zkServer.sh", "end-migration").Expect(1, "Migration: open").Says("ZooKeeper server is a member")
			}
		}
		if round == 0 {
			e.endAndReopenMigration()
		}
	}
	finish()
	e.exercise()
	e.wantDurableTrees()
}

func (e *ensemble) endAndReopenMigration() {
	e.t.Helper()
	follower := 1 + e.leader()%3
	e.run(follower, "zkServer.sh", "end-migration").Expect(0, "Migration: closed")
	random := e.dial(follower)
	e.run(follower, "zkServer.sh", "reopen-migration").Expect(0, "Migration: open")
	e.run(follower, "zkServer.sh", "status").Expect(0, "Migration: open", "could not resume: 1\n")
	rig.Must(e.t, random.Close())
	e.run(follower, "zkServer.sh", "status").Expect(0, "could not resume: 0\n")
}

func TestZooKeeperWithoutHandBackServesNothing(t *testing.T) {
	e := configure(t, "ZZZ", direct)
	e.provoked = regexp.MustCompile(`invalid magic number|Unable to (load database|run quorum)|Unexpected exception, exiting|Exiting JVM`)
	e.startUnder(3)
	e.fill(3, 10)
	for id := 1; id <= 3; id++ {
		e.swapToPaddock(id)
	}
	e.fill(3, 10)
	want := e.wantEqualTrees()
	e.kill(1, 2, 3)
	for _, s := range e.servers {
		s.SetProgram(zooKeeperProgram)
		rig.Must(t, s.Spawn())
	}
	for id, s := range e.servers {
		e.await(fmt.Sprint("ZooKeeper ", id, " to give up"), func() bool {
			if c, err := client.Dial(s.Addr); err == nil {
				c.Drop()
				t.Fatalf("server %d serves stale data", id)
			}
			return !s.Running()
		})
		if s.Wait() == nil || !strings.Contains(e.log(id), "invalid magic number") {
			t.Errorf("server %d ended for another reason", id)
		}
		s.SetProgram(paddockProgram)
	}
	e.start(1, 2, 3)
	e.wantTree(want, 1, 2, 3)
}

func TestATailThatWasNeverCommittedDoesNotSurviveASwap(t *testing.T) {
	t.Parallel()
	importAndRegret := func(e *ensemble, id int) {
		e.kill(1, 2)
		e.servers[id].SetProgram(paddockProgram)
		e.spawn(id)
		e.await("the import", func() bool { return strings.Contains(e.log(id), "imported ZooKeeper's data") })
		e.stop(id)
		e.start(1, 2)
		e.swapToZooKeeper(id)
	}
	for name, c := range map[string]struct {
		layout string
		swap   func(*ensemble, int)
	}{
		"import":                  {"ZZZ", (*ensemble).swapToPaddock},
		"import under Paddock":    {"PPZ", (*ensemble).swapToPaddock},
		"hand-back":               {"ZZP", (*ensemble).swapToZooKeeper},
		"hand-back before a sync": {"ZZZ", importAndRegret},
	} {
		t.Run(name, func(t *testing.T) {
			e := configure(t, c.layout, proxied)
			e.startUnder(3)
			e.fill(3, 10)
			e.fill(e.strand(3, "/stranded"), 10)
			c.swap(e, 3)
			e.wantNode("/stranded", proto.NoNode)
			e.wantDurableTrees()
		})
	}
}

// Its old log then ends long before its snapshot, and the new one begins after it.
func TestSwappingAFollowerAndAnObserverThatTookASnapshot(t *testing.T) {
	e := configure(t, "ZZZz", direct)
	e.startUnder(3)
	e.fill(3, 10)
	for _, id := range []int{1, 4} {
		e.kill(id)
		c := e.dial(3)
		root := e.newRoot(c)
		for round := range 100 { // more than a leader keeps for a DIFF
			e.send(c, churn(root, round)...)
		}
		e.join(id, 3, snap)
		e.fill(3, 10)
		e.awaitQuiet()
		e.run(id, "zk-snapshot", "verify").Expect(0)
		e.swapToPaddock(id)
	}
	e.wantEqualTrees()
}
