package ensemble

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

func startWithObserver(t *testing.T, config ...string) (e rig.Ensemble, observer *launch.Member) {
	t.Helper()
	e = rig.ConfigureEnsemble(t, launch.EnsembleOptions{Config: config, Voters: 3, Observers: 1})
	must(t, e.Start())
	return e, e.Members[3]
}

func wantMode(t *testing.T, mode string, members ...*launch.Member) {
	t.Helper()
	for _, m := range members {
		if status, err := m.Status(); err != nil || status.Mode != mode {
			t.Fatalf("server %d says %q, want %q: %v", m.ID, status.Mode, mode, err)
		}
	}
}

func awaitNotServing(t *testing.T, m *launch.Member) {
	t.Helper()
	rig.Eventually(t, "srvr to say that the server does not serve", func() bool {
		answer, _ := client.Word(m.Addr, "srvr", rig.Patience)
		return answer == "This ZooKeeper instance is not currently serving requests\n"
	})
}

func TestNobodyServesWithoutAQuorum(t *testing.T) {
	t.Parallel()
	e, observer := startWithObserver(t, "4lw.commands.whitelist=ruok,srvr")
	leader, followers := e.Roles()
	wantMode(t, "follower", followers...)
	wantMode(t, "observer", observer)
	wantServed(t, dialAll(t, e.Members)...)

	followers[0].Kill()
	left := []*launch.Member{leader, observer}
	conns := dialAll(t, left)
	wantServed(t, conns...)

	followers[1].Kill() // the observer cannot stand in for it
	for i, m := range left {
		if _, err := conns[i].Create("/minority", nil, proto.ModePersistent); !client.Closed(err) {
			t.Errorf("a write on server %d: %v", m.ID, err)
		}
		awaitNotServing(t, m)
		if answer, err := client.Word(m.Addr, "ruok", rig.Patience); answer != "imok" {
			t.Errorf("ruok on server %d: %q, %v", m.ID, answer, err)
		}
		if _, err := client.Dial(m.Addr); !errors.Is(err, client.ErrRefused) {
			t.Errorf("a new session on server %d: %v", m.ID, err)
		}
	}

	must(t, e.Start(followers...))
	e.Roles()
	wantServed(t, resume(t, conns[0], leader), resume(t, conns[1], observer))
}

func TestAnObserverFollowsEachNewLeader(t *testing.T) {
	t.Parallel()
	e, observer := startWithObserver(t)
	c := dial(t, observer)
	create(t, c, "/mine", "kept", proto.ModeEphemeral)
	for range 3 {
		leader, _ := e.Roles()
		leader.Kill()
		if _, err := c.Next(); !client.Closed(err) {
			t.Fatalf("after the leader's death: %v", err)
		}
		e.Roles()
		must(t, e.Start(leader))
		wantMode(t, "observer", observer)
		c = resume(t, c, observer)
		wantData(t, c, "/mine", "kept")
		wantServed(t, c)
	}
	wantOneTree(t, e.Members)
}

func TestEveryServerShowsTheMembership(t *testing.T) {
	t.Parallel()
	e, observer := startWithObserver(t)
	var want strings.Builder
	for _, m := range e.Members {
		role := "participant"
		if m == observer {
			role = "observer"
		}
		fmt.Fprintf(&want, "server.%d=127.0.0.1:%s:%s:%s\n", m.ID, m.Ports.Quorum, m.Ports.Election, role)
	}
	for _, c := range dialAll(t, e.Members) {
		wantData(t, c, "/zookeeper/config", want.String()+"version=0")
	}
}

func TestSIGTERMEndsEveryRoleCleanly(t *testing.T) {
	t.Parallel()
	// Every wait for a peer is longer than the test's patience, so a stop that needed one would fail.
	e, observer := startWithObserver(t, "paddock.failoverTimeout=600000", "initLimit=300", "syncLimit=300")
	stop := func(m *launch.Member) {
		t.Helper()
		must(t, m.Signal(syscall.SIGTERM))
		rig.Eventually(t, fmt.Sprintf("server %d to end", m.ID), func() bool { return !m.Running() })
		must(t, m.Wait())
	}
	leader, followers := e.Roles()
	conns := dialAll(t, e.Members)
	wantServed(t, conns...)
	before := readTree(t, conns[0])

	must(t, leader.Signal(syscall.SIGSTOP))
	stop(observer)
	stop(followers[0])
	must(t, followers[1].Signal(syscall.SIGSTOP))
	must(t, leader.Signal(syscall.SIGCONT))
	stop(leader)
	must(t, followers[1].Signal(syscall.SIGCONT))
	awaitNotServing(t, followers[1])
	stop(followers[1])

	must(t, e.Start())
	if after := wantOneTree(t, e.Members); !maps.Equal(before, after) {
		t.Errorf("the tree was %v, and is %v", before, after)
	}
	wantNoLine(t, "level=ERROR", e.Members...)
}
