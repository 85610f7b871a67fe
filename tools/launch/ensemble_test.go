//go:build interop

package launch_test

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

func TestZooKeeperEnsemble(t *testing.T) {
	java := launch.ZooKeeper("-Xmx128m", "-XX:TieredStopAtLevel=1")
	e := configure(t, launch.EnsembleOptions{
		Program: java, Config: []string{"tickTime=500", "initLimit=20"},
		Voters: 3, Observers: 1, Proxied: true,
	})
	must(t, e.Start())
	first, err := e.WaitLeader()
	must(t, err)
	if status, err := e.Members[3].Status(); err != nil || status.Mode != "observer" {
		t.Fatalf("the observer: %+v, %v", status, err)
	}
	writer, err := client.Dial(first.Addr)
	must(t, err)
	_, err = writer.Create("/kept", []byte("value"), proto.ModePersistent)
	must(t, err)
	must(t, writer.Close())

	// A leader that nobody hears is replaced.
	others := slices.DeleteFunc(slices.Clone(e.Members), func(m *launch.Member) bool { return m == first })
	for _, m := range others {
		e.Pause(first, m)
	}
	second, err := e.WaitLeader(others...)
	must(t, err)
	if status, err := second.Status(); err != nil || status.Zxid.Epoch() < 2 {
		t.Fatalf("the new leader: %+v, %v", status, err)
	}

	must(t, first.Wipe())
	e.Heal()
	first.SetProgram(launch.Paddock("/bin/false"))
	if err := e.Start(first); exitCode(err) != 1 {
		t.Fatalf("with another program: %v", err)
	}
	first.SetProgram(java)
	must(t, e.Start(first))
	reader, err := client.Dial(first.Addr)
	must(t, err)
	defer reader.Drop()
	if data, _, err := reader.Get("/kept"); err != nil || string(data) != "value" {
		t.Errorf("on the wiped member: %q, %v", data, err)
	}
}
