package ensemble

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

func configureThree(t *testing.T) rig.Ensemble {
	t.Helper()
	return rig.ConfigureEnsemble(t, launch.EnsembleOptions{Voters: 3})
}

func TestEveryMemberCanBeWipedInTurn(t *testing.T) {
	t.Parallel()
	e := rig.StartEnsemble(t, 3)
	c := dial(t, e.Members[0])
	create(t, c, "/mine", "kept", proto.ModeEphemeral)
	for _, m := range e.Members {
		must(t, m.Wipe())
		must(t, e.Start(m))
		e.Roles()
		c = resume(t, c, m)
		wantData(t, c, "/mine", "kept")
		wantServed(t, c)
	}
	wantOneTree(t, e.Members)
}

// Q5
func TestAWipedMemberDoesNotElectOneThatIsBehind(t *testing.T) {
	t.Parallel()
	e := rig.StartEnsemble(t, 3)
	leader, followers := e.Roles()
	behind, wiped := followers[0], followers[1]
	behind.Kill()
	create(t, dial(t, leader), "/late", "kept", proto.ModePersistent)
	leader.Kill()
	must(t, wiped.Wipe())
	must(t, behind.Spawn())
	must(t, wiped.Spawn())
	rig.AwaitLine(t, rig.Logs(wiped), "no data that it can trust", fmt.Sprintf("waitingFor=[%d]", leader.ID))
	awaitNotServing(t, behind)

	must(t, e.Start(leader))
	e.Roles()
	for _, c := range dialAll(t, e.Members) {
		wantData(t, c, "/late", "kept")
	}
}

// runAlone has a standalone server use a member's data directory.
func runAlone(t *testing.T, m *launch.Member, use func(*client.Conn)) {
	t.Helper()
	alone := rig.Start(t, "dataDir="+m.DataDir)
	use(opened(t)(client.Dial(alone.Addr)))
	must(t, alone.Stop())
}

func TestAStandaloneServerGrowsIntoAnEnsemble(t *testing.T) {
	t.Parallel()
	e := configureThree(t)
	var c *client.Conn
	runAlone(t, e.Members[0], func(alone *client.Conn) {
		c = alone
		create(t, c, "/mine", "kept", proto.ModeEphemeral)
	})
	// Two empty servers that had not heard of the data would begin a history of their own.
	must(t, e.Members[0].Spawn())
	must(t, e.Members[1].Spawn())
	rig.AwaitLine(t, rig.Logs(e.Members[1]), "no data that it can trust", "waitingFor=[3]")
	must(t, e.Start(e.Members[2]))
	e.Roles()
	wantOneTree(t, e.Members)

	e.Members[0].Kill()
	e.Roles()
	c = resume(t, c, e.Members[2])
	wantData(t, c, "/mine", "kept")
	wantServed(t, c)
}

// Q5
func TestDataIsNotGivenUpToServersThatBeganEmpty(t *testing.T) {
	t.Parallel()
	e := configureThree(t)
	old := e.Members[0]
	runAlone(t, old, func(c *client.Conn) { create(t, c, "/old", "kept", proto.ModePersistent) })
	must(t, e.Start(e.Without(old)...))
	wantRefusal(t, old, 3, "the other servers hold a different history")
	runAlone(t, old, func(c *client.Conn) { wantData(t, c, "/old", "kept") })
}

func setMyID(t *testing.T, m *launch.Member, id string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(m.DataDir, "myid"), []byte(id), 0o600))
}

func TestABadMyIDIsNamed(t *testing.T) {
	t.Parallel()
	e := configureThree(t)
	m := e.Members[2]
	must(t, e.Start(e.Without(m)...))

	must(t, os.Remove(filepath.Join(m.DataDir, "myid")))
	wantRefusal(t, m, 2, "myid is missing")
	setMyID(t, m, "7")
	wantRefusal(t, m, 2, "myid", "no line server.7")
	setMyID(t, m, "2")
	wantRefusal(t, m, 1, "server.2", "myid may be a duplicate")

	// With ports of its own the duplicate starts, and it is its twin that notices.
	editConfig(t, m, "server.2=", "server.3=", "server.3=", "server.2=")
	must(t, m.Spawn())
	rig.AwaitLine(t, rig.Logs(e.Members[1]), "myid is duplicated")
	m.Kill()
	e.Roles()
	wantServed(t, dialAll(t, e.Without(m))...)
}

func TestAServersOwnLineMayBeAWildcard(t *testing.T) {
	t.Parallel()
	e := configureThree(t)
	for _, m := range e.Members {
		editConfig(t, m, fmt.Sprintf("server.%d=127.0.0.1", m.ID), fmt.Sprintf("server.%d=0.0.0.0", m.ID))
	}
	must(t, e.Start())
	leader, _ := e.Roles()
	must(t, e.Start(leader))
	e.Roles()
	wantServed(t, dialAll(t, e.Members)...)
	wantNoLine(t, "level=ERROR", e.Members...)
}
