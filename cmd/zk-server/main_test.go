package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/server"
)

func TestExitCodes(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	const local = "clientPortAddress=127.0.0.1\nclientPort=0\n"
	portInUse := fmt.Sprintf("clientPortAddress=127.0.0.1\nclientPort=%d\n", taken.Addr().(*net.TCPAddr).Port)

	for _, tc := range []struct {
		name, args, cfg string
		code            int
		stdout, stderr  string
	}{
		{"help", "--help", "", exitOK, "Usage: zk-server", ""},
		{"version", "--version", "", exitOK, server.Version, ""},
		{"no file", "", "", exitConfig, "", "there is no conf/zoo.cfg"},
		{"mistyped option", "--chekc zoo.cfg", local + "dataDir=./data", exitConfig, "", "unknown option"},
		{"wrong value", "zoo.cfg", "clientPort=x", exitConfig, "", "zoo.cfg:1: clientPort=x: expected a port"},
		{"check", "zoo.cfg --check", local + "dataDir=./data", exitOK, "zoo.cfg:3", ""},
		{"check a bad directory", "--check zoo.cfg", local + "dataDir=./zoo.cfg", exitDataDir, "", "not a directory"},
		{"bad directory", "zoo.cfg", local + "dataDir=./zoo.cfg", exitDataDir, "", "zoo.cfg"},
		{"port in use", "zoo.cfg", portInUse + "dataDir=./served", exitFailure, "", "in use"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			code, stdout, stderr := runWith(t.Context(), t, tc.cfg, tc.args)
			if code != tc.code || !strings.Contains(stdout, tc.stdout) || !strings.Contains(stderr, tc.stderr) {
				t.Errorf("got exit status %d, stdout %q, stderr %q; want %d, %q, %q",
					code, stdout, stderr, tc.code, tc.stdout, tc.stderr)
			}
			if _, err := os.Stat("data"); err == nil {
				t.Error("created the data directory")
			}
		})
	}
}

func TestStoppingIsASuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	code, _, stderr := runWith(ctx, t, "dataDir=./data\nclientPortAddress=127.0.0.1\nclientPort=0", "zoo.cfg")
	if code != exitOK {
		t.Errorf("exit status %d: %s", code, stderr)
	}
}

// runWith runs the command in an empty directory, with cfg as zoo.cfg.
func runWith(ctx context.Context, t *testing.T, cfg, args string) (code int, stdout, stderr string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("zoo.cfg", []byte(cfg), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, errs strings.Builder
	code = run(ctx, strings.Fields(args), func(string) string { return "" }, &out, &errs)
	return code, out.String(), errs.String()
}
