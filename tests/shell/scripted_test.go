package shell

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestAnyFailureShowsInTheExitCode(t *testing.T) {
	u := start(t)
	r := u.feed("\ufeff# a comment\r\n\r\ncreate /a 1\r\nget /missing\nget /a").Expect(1)
	equal(t, r.Stdout, "1\n")
	equal(t, r.Stderr, lines("Created /a", "Node does not exist: /missing"))
	u.run("-timeout", "-1", "ls", "/").Expect(2).Says("-timeout")
}

func TestAClosedPipeEndsTheScriptAndItsSession(t *testing.T) {
	u := start(t)
	u.Stdin = "create -e /mine\n" + strings.Repeat("help\n", 1000) + "create /late\n" // more than a pipe holds
	r := u.Run("bash", "-c", `set -o pipefail; "$0" -server "$1" | head -1`, zkCli, u.servers).Expect(141)
	equal(t, r.Stderr, "Created /mine\n")
	u.prints("ls /", "[zookeeper]")
}

func TestJSON(t *testing.T) {
	u := start(t)
	out := u.feed(lines("create /a text", "get -w /a", "set -b /a /w==", "get /a", "ls /a", "getAcl /a", "du /a"), "--json").Expect(0)
	equal(t, out.Stderr, "")
	parts := [][]string{
		{`{"path":"/a"}`},
		{`"data":"text"`, `"cZxid":"0x2"`},
		{`"dataVersion":1`},
		{`"event":"NodeDataChanged"`, `"path":"/a"`},
		{`"dataBase64":"/w=="`},
		{`"children":[]`},
		{`"acl":[{"scheme":"world","id":"anyone","perms":"cdrwa"}]`},
		{`{"path":"/a","bytes":1,"nodes":1}`},
	}
	results := rig.Lines(out.Stdout)
	if len(results) != len(parts) {
		t.Fatalf("want %d lines:\n%s", len(parts), out.Stdout)
	}
	for i, line := range results {
		if !json.Valid([]byte(line)) || rig.Lines(line, parts[i]...) == nil {
			t.Errorf("got %s, want JSON with %s", line, parts[i])
		}
	}
	u.prints("getAllChildrenNumber /a --json; tree /a --json", "0", `{"path":"/a"}`)
}

func everyByte() string {
	var data []byte
	for b := range 256 {
		data = append(data, byte(b))
	}
	return string(data)
}

func TestBinaryDataPassesUnchanged(t *testing.T) {
	u, data := start(t), everyByte()+"\r\n\n"
	u.feed(data, "create", "/a", "-f", "-").Expect(0)
	equal(t, u.run("get", "-o", "-", "/a").Expect(0).Stdout, data)
	u.prints("get -o saved /a; create /b; set /b -f saved; get -b /b", base64.StdEncoding.EncodeToString([]byte(data)))
	equal(t, rig.ReadFile(t, u.file("saved")), data)
	u.run("get", "-x", "/b").Expect(0, "00000000  00 01 02 03")
	u.feed("", "set", "/b", "-f", "-").Expect(0)
	u.prints("get /b", "")
}

func TestNoCommandPassesOnTerminalEscapes(t *testing.T) {
	// A path cannot hold a control character, but it can reverse the text around it.
	const name, hostile = "/a/x\u202ey", "\x1b]0;title\a\x1b[2J\u009b1m\u202e\r\x7f"
	u := start(t)
	u.run("create", "-p", name, hostile).Expect(0)
	u.run("create", "/a/acl", hostile+"\x9b", "world:anyone:cdrwa,digest:"+hostile+":hash:r").Expect(0)
	script := lines("addWatch /a", "set "+name+" "+hostile[:4], "get /a/acl", "getAcl /a/acl", "ls /a", "ls -R /a", "tree /a",
		"find /a", "du /a", "export /a", "get /\x1b[2J", "\x1b[2J", "get -\x1b /a", "import \x1b[2J", "history")
	for _, flag := range []string{"--json=false", "--json"} {
		r := u.feed(script, flag).Expect(1, `\u001b]0;title\u0007`, `x\u202ey`)
		if all := r.Stdout + r.Stderr; strings.ContainsAny(all, "\x1b\a\r\x7f\u009b\u202e") || !utf8.ValidString(all) {
			t.Errorf("%s printed %q", flag, all)
		}
	}
}
