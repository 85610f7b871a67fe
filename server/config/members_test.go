package config

import "testing"

func withMyID(cfg, myid string) start {
	return start{cfg: "dataDir=./data\n" + cfg, files: map[string]string{"data/myid": myid}}
}

func TestOneServerLineRunsStandalone(t *testing.T) {
	for cfg, want := range map[string]string{
		"server.7=a:1:2;2181":                                             ":2181",
		"server.7=a:1:2:participant;0.0.0.0:2181 # us":                    ":2181",
		"server.7=a:1:2;[::1]:2181\nclientPort=2181":                      "[::1]:2181",
		"server.7=a:1:2\nclientPort=2181":                                 ":2181",
		"server.7=a:1:2;b:2181\nclientPort=2181\nclientPortAddress=b":     "b:2181",
		"server.7=a:1:2;2181\nserver.7=a:1:2;2181\nreconfigEnabled=false": ":2181",
	} {
		c := withMyID(cfg, "7\n").succeeds(t)
		wantEqual(t, []any{c.ClientAddress, c.ServerID, c.Membership == nil}, []any{want, int64(7), true})
	}
	withMyID("server.7=a:1:2;2181", "8").succeeds(t, "myid=8 does not match zoo.cfg:2")
}

func TestClientPortInTwoPlaces(t *testing.T) {
	const cfg = "server.7=a:1:2;2182\nclientPort=2181"
	withMyID(cfg, "7").fails(t, "zoo.cfg:2", "same client port as clientPort (2181 from zoo.cfg:3)")
	// Without myid, ZooKeeper does not take the line for its own.
	wantEqual(t, start{cfg: "dataDir=./data\n" + cfg}.succeeds(t, "is not used").ClientAddress, ":2181")
	c := withMyID("server.7=a:1:2;2181\nclientPort=2181\nclientPortAddress=localhost", "7").succeeds(t, "is not used")
	wantEqual(t, c.ClientAddress, "localhost:2181")
}

func TestImpossibleMemberships(t *testing.T) {
	start{cfg: minimal + "server.1=a:1:2\nserver.2=b:1:2:observer"}.fails(t, "zoo.cfg:4", "a second participant")
	start{cfg: minimal + "server.1=a:1:2\nserver.1=b:1:2"}.fails(t, "zoo.cfg:4", "an id of its own")
	start{cfg: minimal + "server.1=a:1:2\nserver.01=b:1:2"}.fails(t, "zoo.cfg:4", "an id of its own")
	start{cfg: minimal + "server.1=a:1:2:observer"}.fails(t, "expected a participant")
}

func TestDynamicConfigFile(t *testing.T) {
	with := func(static, dynamic string) start {
		return start{cfg: "dataDir=./data\ndynamicConfigFile=zoo.cfg.dynamic.100000000\n" + static,
			files: map[string]string{"zoo.cfg.dynamic.100000000": dynamic}}
	}
	const line = "server.1=a:1:2:participant;0.0.0.0:2181\n"
	wantEqual(t, with("", line).succeeds(t).ClientAddress, ":2181")
	ensemble := with("", line+"server.2=b:1:2\nserver.3=c:1:2\ngroup.1=1:2:3\nweight.3=2")
	ensemble.files["data/myid"] = "1"
	wantEqual(t, ensemble.succeeds(t).Membership.Weight(3), 2)
	with("group.1=1", line).fails(t, "zoo.cfg:3", "only in the dynamicConfigFile")
	with("", line+"version=1").fails(t, "version: expected only server, group and weight lines")
	with("clientPort=1", "").fails(t, "expected a server line")
	with(line, line).fails(t, "zoo.cfg:3", "only in the dynamicConfigFile")
	start{cfg: minimal + "dynamicConfigFile=gone"}.fails(t, "cannot read gone")
}

func TestMyID(t *testing.T) {
	const cfg = "server.7=a:1:2;2181"
	for _, myid := range []string{"7", "\ufeff7\r\n", " \t7 \n\n", "7 # zk7", "7 // zk7", "# id\n\n7\n", "07", `"7"`} {
		wantEqual(t, withMyID(cfg, myid).succeeds(t).ServerID, 7)
	}
	for _, myid := range []string{"seven", "-1", "7.0", "myid=7"} {
		withMyID(cfg, myid).fails(t, "data/myid:1: ", "expected this server's id")
	}
	withMyID(cfg, "\n").fails(t, "data/myid is empty")
	withMyID("server.255=a:1:2;2181\nextendedTypesEnabled=true", "255").fails(t, "at most 254")
	// Debian ships a sentence as myid. Without a server line nothing needs it.
	wantEqual(t, withMyID("clientPort=2181", "replace this text").succeeds(t).ServerID, 1)
}
