package config

import (
	"fmt"
	"os"
	"testing"
	"time"
)

const (
	three = "server.3=c:2888:3888\nserver.1=a:2888:3888\nserver.2=b:2888:3888\n"
	// With dataDir, these are lines 1 to 5.
	threeAndPort = three + "clientPort=2181\n"
)

func TestEnsemble(t *testing.T) {
	c := withMyID(three+"server.4=d:1:2|e:1:2:observer;2184\npeerType=observer\ntickTime=100\nsyncLimit=0", "4").succeeds(t)
	wantEqual(t, c.Membership.String(), "server.1=a:2888:3888:participant\nserver.2=b:2888:3888:participant\n"+
		"server.3=c:2888:3888:participant\nserver.4=d:1:2|e:1:2:observer;0.0.0.0:2184\nversion=0")
	wantEqual(t, []any{c.ServerID, c.ClientAddress, c.InitLimit, c.SyncLimit},
		[]any{int64(4), ":2184", time.Second, time.Second / 2})

	c = withMyID("server.7=a:1:2;2181\nserver.8=b:1:2:observer\nstandaloneEnabled=false", "7").succeeds(t)
	wantEqual(t, len(c.Membership.Members), 2)
	c = withMyID(threeAndPort+"tickTime=100000000\ninitLimit=2147483647", "1").succeeds(t)
	wantEqual(t, c.InitLimit, 2147483647*time.Millisecond)
}

func TestShippedEnsemble(t *testing.T) {
	for id := int64(1); id <= 3; id++ {
		text, err := os.ReadFile(fmt.Sprintf("../../conf/ensemble/zoo%d.cfg", id))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(fmt.Sprint(id), func(t *testing.T) {
			myid := map[string]string{fmt.Sprintf("data/ensemble/%d/myid", id): fmt.Sprint(id)}
			c := start{cfg: string(text), files: myid}.succeeds(t)
			wantEqual(t, []any{c.ClientAddress, len(c.Membership.Members)}, []any{fmt.Sprint("127.0.0.1:", 2180+id), 3})
		})
	}
}

func TestMyIDInAnEnsemble(t *testing.T) {
	start{cfg: minimal + three}.fails(t, "data/myid is missing")
	withMyID(threeAndPort, "4").fails(t, "data/myid:1: myid=4", "no line server.4")
	withMyID(threeAndPort+"server.257=d:1:2:observer", "257").fails(t, "myid=257", "at most 255", "server.1 is the same")
	withMyID(threeAndPort+"server.257=d:1:2:observer", "1").fails(t, "myid=1", "server.257 is the same")
	withMyID(threeAndPort+"server.300=d:1:2:observer", "300").succeeds(t, "myid=300 is above 255")
	withMyID(threeAndPort+"server.255=d:1:2:observer\nextendedTypesEnabled=true", "255").fails(t, "at most 254")
}

func TestEnsembleWarnings(t *testing.T) {
	for lines, want := range map[string]string{
		"server.4=d:1:2":                "4 participants survive no more failures than 3",
		"peerType=observer":             "the role comes from zoo.cfg:3",
		"server.4=0.0.0.0:1:2:observer": "only a server's own line; check data/myid:1: myid=1",
		"leaderServes=no":               "does not have a leader that turns clients away",
		"observerMasterPort=2191":       "does not have followers that serve observers",
	} {
		withMyID(threeAndPort+lines, "1").succeeds(t, want)
	}
	withMyID(threeAndPort+"server.4=0.0.0.0:2888:3888:observer\nleaderServes=yes", "4").succeeds(t)
}

func TestEnsembleFaults(t *testing.T) {
	for lines, want := range map[string]string{
		"server.4=A:3888:1":                        "zoo.cfg:6: server.4=A:3888:1: expected an address and port of its own",
		"server.4=[::1]:1:2|[0:0::1]:2:3":          "zoo.cfg:6 has [::1]:2 too",
		"server.4=d:0:1":                           "ports from 1 up",
		"clientPort=3888":                          "other ports than the client port, 3888",
		"reconfigEnabled=true":                     "refusing to start",
		"weight.1=2":                               "expected group lines too",
		"group.1=1:2:3\nweight.4=2":                "weight.4=2: expected a line server.4",
		"group.1=1:2:3:4":                          "group.1=1:2:3:4: expected a line server.4",
		"group.1=1:2":                              "server.3=c:2888:3888: expected this participant in a group",
		"group.1=1:2\ngroup.2=2:3":                 "server 2 in one group only, but zoo.cfg:6",
		"group.1=1:2\ngroup.01=3":                  "a group number of its own",
		"group.1=1:2:3:4\nserver.4=d:1:2:observer": "server 4 is an observer",

		"group.1=1:2:3\nweight.1=0\nweight.2=0\nweight.3=0": "weight is above 0",
	} {
		withMyID(threeAndPort+lines, "1").fails(t, want)
	}
}

func TestGroupsAndWeights(t *testing.T) {
	m := withMyID(threeAndPort+"server.4=d:1:2:observer\ngroup.7=1 : 2\ngroup.8=3:4\nweight.2=5\nweight.4=0", "1").
		succeeds(t).Membership
	wantEqual(t, m.Groups, map[int64][]int64{7: {1, 2}, 8: {3, 4}})
	wantEqual(t, m.Weights, map[int64]int64{2: 5, 4: 0})
}
