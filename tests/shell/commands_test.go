package shell

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestNodesAreCreatedReadChangedAndDeleted(t *testing.T) {
	u := start(t, "extendedTypesEnabled=true")
	u.prints(`create /test "hello zk"; get /test`, "hello zk")
	u.prints(`create /test/null; create /test/empty ""; get /test/null; get /test/empty`, "null", "")
	u.prints(`set /test {"a":"b\n"}; get /test; set /test 'say "hi"'; get /test`, `{"a":"b\n"}`, `say "hi"`)
	u.prints("set /test -5; get /test; set /test -- -x; get /test", "-5", "-x")
	u.run("create", "-s", "/test/job-").Expect(0).Says("Created /test/job-0000000002\n")
	u.run("create", "-s", "/test/").Expect(0).Says("Created /test/0000000003\n")
	u.prints("create -es /test/lock-; getEphemerals", "[/test/lock-0000000004]")
	u.prints("ls /test", "[0000000003, empty, job-0000000002, null]")
	u.prints("create -c /box; create -t 600000 /ttl; create -p /a/b/c x; get /a/b/c; getAllChildrenNumber /a", "x", "2")
	u.run("stat", "/test").Expect(0, "cZxid = 0x2\n", "dataVersion = 4\n", "dataLength = 2\n", "numChildren = 4\n")
	u.prints("set -v 4 /test new; delete -v 0 /test/null; sync /; deleteall /test; ls /", "Sync is OK", "[a, box, ttl, zookeeper]")
}

func TestOlderForms(t *testing.T) {
	u := start(t)
	u.prints("create /test a; set /test b 0; get /test", "b")
	u.fails("set /test c 0", "version No is not valid : /test")
	u.fails("delete /test 0", "version No is not valid : /test")
	u.script("get /test watch", "set /test c").Expect(0, event("NodeDataChanged", "/test"))
	u.script("stat /test watch", "set /test d").Expect(0, event("NodeDataChanged", "/test"))
	u.script("ls /test watch", "create /test/a").Expect(0, event("NodeChildrenChanged", "/test"))
	u.prints("get /test false; set /test e", "d")
	u.run("ls2", "/test").Expect(0, "[a]\ncZxid = ", "numChildren = 1\n")
	u.prints("delete /test/a 0; create /test/b; rmr /test; ls /", "[zookeeper]")
	u.run("-timeout", "0", "-r", "ls", "/").Expect(0, "[zookeeper]\n")
}

func TestWatchesAreAddedRemovedAndMuted(t *testing.T) {
	u := start(t)
	out := u.script("addWatch /w", "create /w", "create /w/a", "printwatches off", "create /w/b", "printwatches on",
		"set /w/b x", "removewatches /w -a", "create /w/c", "addWatch -m PERSISTENT /w", "set /w/c x", "delete /w/c").
		Expect(0, event("NodeCreated", "/w"), event("NodeCreated", "/w/a"), event("NodeDataChanged", "/w/b"),
			event("NodeChildrenChanged", "/w")).Stdout
	if n := strings.Count(out, "WATCHER::"); n != 4 {
		t.Fatalf("%d events, want 4:\n%s", n, out)
	}
}

func TestACLsAndCredentials(t *testing.T) {
	u := start(t)
	u.prints("addauth digest super:test; create -p /s/a x; setAcl -R /s auth::cdrwa,ip:10.0.0.0/8:r; getAcl /s/a",
		"'digest,'super:D/InIHSb7yEEbrWz8b9l71RjZJU=", ": cdrwa", "'ip,'10.0.0.0/8", ": r")
	u.fails("get /s/a", "Insufficient permission : /s/a", "addauth")
	u.script("addauth digest super:test", "whoami", "get /s/a").Expect(0, "Auth scheme: User\n", "digest: super\n", "\nx\n")
	// The server hangs up on a bad credential. The session goes on without it.
	u.script("create -e /mine", "addauth nonsense x", "getEphemerals").Expect(1, "[/mine]").Says("Authentication failed")
}

func TestQuotas(t *testing.T) {
	u := start(t, "enforceQuota=true")
	u.prints("create -p /q/a xy; setquota -N 2 /q; listquota /q",
		"Output quota for /q count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2", "Output stat for /q count=2,bytes=2")
	u.fails("create /q/b", "Quota has exceeded : /q/b")
	u.fails("setquota -n 1 /q/a", "/q/a has a parent /q which has a quota")
	u.prints("delquota -N /q; create /q/b; delquota /q; ls /zookeeper/quota", "[]")
	u.prints("setquota -b 10 /q/a")
	u.fails("setquota -n 9 /q", "/q has a child /q/a which has a quota")
}

func TestSessionCommands(t *testing.T) {
	u := start(t)
	u.prints("create /a; get /a; redo 1; history", "null", "null", "0 - create /a", "1 - get /a", "2 - get /a", "3 - history")
	u.prints("create -e /e; close; connect; ls /; quit; create /late", "[a, zookeeper]")
	u.prints("create /a/b; connect "+u.servers+"/a; ls /", "[b]")
	u.fails("close; ls /", "Not connected")
	u.fails("get /late", "Node does not exist: /late")
}

func TestErrorsSayWhatToDo(t *testing.T) {
	u := start(t)
	u.prints("create -p /a/b")
	rig.WriteFile(t, u.file("large"), strings.Repeat("x", 2<<20))
	for command, parts := range map[string][]string{
		"create -t 1000 /ttl":           {"extendedTypesEnabled=true"},
		"create /x/y":                   {"Node does not exist: /x/y", "create -p"},
		"create /a":                     {"Node already exists: /a"},
		"delete /a":                     {"Node not empty: /a", "deleteall"},
		"create /c hello world":         {"scheme:id:perm", "put quotes around"},
		"set /a hello world":            {"not a version", "put quotes around"},
		`set /a "hello`:                 {"never closed"},
		"create /c x world:anyone:z":    {"cdrwa"},
		"create /c x auth::r":           {"Acl is not valid : /c", "addauth"},
		"create -e -c /c":               {"-e cannot be combined with -c"},
		"get a":                         {"Path must start with / character"},
		"get /a/":                       {"Path must not end with / character"},
		"get -z /a":                     {"unknown option -z", "usage: get "},
		"set /a":                        {"the data is missing"},
		"set /a -f large":               {"jute.maxbuffer"},
		"set /a -f absent":              {"absent", "no such file"},
		"set /a -f -":                   {"standard input holds the commands"},
		"deleteall /":                   {"name the subtrees"},
		"cp -r /a /a/b/c":               {"into itself"},
		"find / -data (":                {"missing closing )"},
		"removewatches /a":              {"No such watcher for /a"},
		"reconfig -remove 1 -members x": {"either the whole membership or changes"},
	} {
		t.Log(command)
		u.fails(command, parts...)
	}
	u.prints("ls -R /a; get /a", "/a", "/a/b", "null")
	u.run("creat", "/c").Expect(127).Says("Command not found: creat", "Did you mean create?")
	rig.WriteFile(t, u.file("tls"), "zookeeper.client.secure=true\n")
	u.run("-client-configuration", "tls", "ls", "/").Expect(1).Says("no TLS")
}
