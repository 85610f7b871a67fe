package examples

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

const registered, answer = "registered", "answer from"

// balances waits until a caller knows just these servers, and checks that they then get equal shares.
func (a *actor) balances(servers ...string) {
	a.t.Helper()
	slices.Sort(servers)
	rig.Eventually(a.t, fmt.Sprint("the servers ", servers), func() bool {
		lists := a.said("servers:")
		return len(lists) > 0 && lists[len(lists)-1] == fmt.Sprintf("%q", servers)
	})
	const share = 4
	from := len(a.said(answer)) + 1 // one request may be under way with the old list
	to := from + share*len(servers)
	a.await(answer, to)
	var want []string
	for _, server := range servers {
		want = append(want, slices.Repeat([]string{strconv.Quote(server)}, share)...)
	}
	if got := slices.Sorted(slices.Values(a.said(answer)[from:to])); !slices.Equal(got, want) {
		a.t.Fatalf("answers came from %s, want %s", got, want)
	}
}

func TestRegistryBalancesOverServersThatComeAndGo(t *testing.T) {
	s := newStage(t, "registry")
	caller := s.start("-every=20ms", "call")
	staying, leaving, dying := s.start("serve"), s.start("serve"), s.start(mortal, "serve")
	a, b, c := staying.await(registered, 1), leaving.await(registered, 1), dying.await(registered, 1)
	caller.balances(a, b, c)
	leaving.stop(0)
	caller.balances(a, c)
	dying.kill()
	caller.balances(a)
	caller.cut()
	caller.await(answer, len(caller.said(answer))+5)
}

func TestRegistryKeepsAServerThatRestartsOrWhoseSessionExpires(t *testing.T) {
	s := newStage(t, "registry")
	old := s.start(mortal, "serve")
	address := old.await(registered, 1)
	node := s.children("")[0]
	caller := s.start("-every=20ms", mortal, "call")
	caller.balances(address)
	old.kill()
	restarted := s.start("-listen", address, mortal, "serve")
	restarted.await(registered, 1)
	s.expire(caller.relay)
	if nodes := s.children(""); len(nodes) != 1 || nodes[0] == node {
		t.Fatalf("after the expiry of %q the registry has %q", node, nodes)
	}

	restarted.cut()
	s.awaitChildren("", 0)
	restarted.heal()
	caller.await("registry: the session expired", 1)
	caller.balances(address, s.start("serve").await(registered, 1))
}
