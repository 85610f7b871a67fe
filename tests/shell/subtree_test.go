package shell

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestSurveys(t *testing.T) {
	u := start(t)
	u.prints("create -p /app/db/host alpha; create /app/db/port 5432; create -p /app/web/host beta; create /app/db-old x")
	u.prints("tree /app", "/app", "├── db", "│   ├── host", "│   └── port", "├── db-old", "└── web", "    └── host")
	u.prints("tree -d 1 /app", "/app", "├── db", "├── db-old", "└── web")
	u.prints("ls -R /app", "/app", "/app/db", "/app/db-old", "/app/web", "/app/db/host", "/app/db/port", "/app/web/host")
	u.prints("du /app", "9\t3\t/app/db", "1\t1\t/app/db-old", "4\t2\t/app/web", "14\t7\t/app")
	u.prints("du -d 0 /app", "14\t7\t/app")
	u.prints("find -name h*t", "/app/db/host", "/app/web/host")
	u.prints(`find /app -data ^\d+$`, "/app/db/port")
	u.prints("create -e /app/web/me; find -e", "/app/web/me")

	u.prints("setAcl /app/db world:anyone:a")
	r := u.run("find", "/app").Expect(1).Says("Insufficient permission : /app/db")
	equal(t, r.Stdout, lines("/app", "/app/db", "/app/db-old", "/app/web", "/app/web/host"))
}

func TestExportAndImportKeepDataAndACLs(t *testing.T) { moveASubtree(t, start(t), start(t)) }

func moveASubtree(t *testing.T, from, to user) {
	const login = "addauth digest super:test; "
	rig.WriteFile(t, from.file("bytes"), everyByte())
	from.prints(login + `create -p /app/locked/binary -f bytes; create /app/null; create /app/empty ""; ` +
		"create /app/locked/text grüße ip:127.0.0.1:ra; setAcl /app/locked auth::cdrwa; setAcl /app world:anyone:ra")
	from.fails("export /app partial", "Insufficient permission : /app/locked")
	equal(t, from.Run("ls").Stdout, "bytes\n")
	from.prints(login + "export /app app.json")
	archive := rig.ReadFile(t, from.file("app.json"))

	// The importer has no credential, and the ACLs forbid it to create these children.
	to.feed(archive, "import", "-").Expect(0).Says("Created 6 nodes at /app")
	to.prints(login+"export /app", strings.TrimSuffix(archive, "\n"))
	to.prints(login+"getAcl /app/locked; getAcl /app; get /app/null; get /app/empty; get /app/locked/text; get -o bytes /app/locked/binary",
		"'digest,'super:D/InIHSb7yEEbrWz8b9l71RjZJU=", ": cdrwa", "'world,'anyone", ": ra", "null", "", "grüße")
	equal(t, rig.ReadFile(t, to.file("bytes")), everyByte())

	to.prints(login+"cp -r /app /copies/app; export /copies/app", strings.Replace(strings.TrimSpace(archive), `"/app"`, `"/copies/app"`, 1))
	to.feed(archive, "import", "-noacl", "-", "/open").Expect(0)
	to.prints("getAcl /open/locked", "'world,'anyone", ": cdrwa")
}

func TestCopiesChangeNothingThatExists(t *testing.T) {
	u := start(t)
	u.prints("create -p /a/child new; create /b old; export /a a.json")
	u.fails("cp -r /a /b", "Node already exists: /b")
	u.fails("import a.json /b", "Node already exists: /b")
	u.prints("ls /b; get /b", "[]", "old")

	archive := rig.ReadFile(t, u.file("a.json"))
	u.feed(archive[:len(archive)-3], "import", "-", "/cut").Expect(1).Says("nothing was imported")
	u.script("create -e /a/lock", "cp -r /a /c", "cp /a /d").Expect(0).Says("Skipped 1 node")
	u.prints("ls /c; ls /d; ls /", "[child]", "[]", "[a, b, c, d, zookeeper]")

	u.prints("create /masked x world:anyone:r,digest:ann:hash:a")
	u.fails("cp /masked /e", "hides its digests", "-noacl")
}

func TestImportFromAPipeLeavesNoCopy(t *testing.T) {
	u := start(t)
	u.Shell = u.With("TMPDIR=" + u.Dir)
	u.prints("create /a <b>&")
	u.Run("bash", "-c", `"$0" -server "$1" import <("$0" -server "$1" export /a) /b`, zkCli, u.servers).Expect(0)
	u.run("export", "/b").Expect(0, `"data":"<b>&"`)
	equal(t, u.Run("ls", "-A").Stdout, "")
}

func TestAWholeServerMovesToAnother(t *testing.T) {
	from, to := start(t), start(t)
	from.prints("create -p /a/b 1; create /zookeeper-not 2")
	archive := from.run("export", "/").Expect(0).Stdout
	to.feed(archive, "import", "-").Expect(0).Says("Created 3 nodes")
	equal(t, to.run("export", "/").Expect(0).Stdout, archive)
}

func TestDeleteAllRemovesWhatItMayAndNamesTheRest(t *testing.T) {
	u := start(t)
	u.prints("create -p /a/kept/child; create /a/gone; create /a/unreadable x world:anyone:a; setAcl /a/kept world:anyone:ra")
	u.fails("deleteall /a", "Insufficient permission : /a/kept/child")
	u.prints("ls -R /a", "/a", "/a/kept", "/a/kept/child")
	u.fails("deleteall /missing", "Node does not exist: /missing")
}

// fill creates a directory whose names take 2 MB, twice what a Java client accepts in a reply.
func (u user) fill(dir string) (names []string) {
	u.T.Helper()
	var archive strings.Builder
	fmt.Fprintf(&archive, `{"version":1,"root":%q,"nodes":[{"path":"/"}`, dir)
	for i := range 2500 {
		names = append(names, fmt.Sprintf("%0800d", i))
		fmt.Fprintf(&archive, `,{"path":"/%s","data":"x"}`, names[i])
	}
	u.feed(archive.String()+"]}", "import", "-").Expect(0)
	return names
}

func (u user) handleALargeDirectory() {
	u.T.Helper()
	names := u.fill("/big")
	u.prints("ls /big", "["+strings.Join(names, ", ")+"]")
	u.prints("cp -r /big /copy; du -d 0 /copy", "2500\t2501\t/copy")
	u.prints("deleteall /big; deleteall /copy -b 1000000; ls /", "[zookeeper]")
}

func TestALargeDirectory(t *testing.T) { start(t).handleALargeDirectory() }
