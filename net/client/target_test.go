package client

import (
	"strings"
	"testing"
)

func TestConnectStrings(t *testing.T) {
	for text, want := range map[string]string{
		"a":                  "a:2181",
		"a:1, b/":            "a:1 b:2181",
		"[::1],[::2]:7/x/y":  "[::1]:2181 [::2]:7/x/y",
		"":                   "",
		"a,":                 "",
		"a:port":             "",
		"a:70000":            "",
		"a:1/app/":           "",
		"a:1/app/../another": "",
	} {
		addrs, root, err := parseConnectString(text)
		if got := strings.Join(addrs, " ") + root; got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAChrootIsTakenOffWholeNamesOnly(t *testing.T) {
	s := &Session{root: "/app"}
	for server, want := range map[string]string{"/app": "/", "/app/a": "/a", "/apple": "/apple"} {
		if got := s.ClientPath(server); got != want {
			t.Errorf("%s gives %s, want %s", server, got, want)
		}
	}
}
