package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tools/launch"
)

const asCommand = "ZK_BENCH_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommand(t *testing.T) {
	binary, err := launch.BuildPaddock(t.TempDir())
	must(t, err)
	server, err := launch.Start(launch.Options{Program: launch.Paddock(binary), Dir: t.TempDir()})
	must(t, err)
	defer server.Kill()

	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"-json -warmup 0 -duration 300ms -sessions 2 -depth 3 -nodes 4 -size 5 -watchers 6 get", 0,
			`{"workload":"get","sessions":2,"depth":3,"nodes":4,"value_bytes":5,"watchers":0,`},
		{"-prefix /missing/x get", exitFailed, "NoNode"},
		{"", exitUsage, "Usage:"},
		{"get gte", exitUsage, `no workload is called "gte"`},
		{"get -json", exitUsage, "must come before"},
		{"-depth 0 get", exitUsage, "depth must be"},
	} {
		cmd := command(append([]string{"-servers", server.Addr}, strings.Fields(c.args)...)...)
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: exit code %d and %q, want %d and %q", c.args, code, output, c.code, c.want)
		}
	}

	t.Run("a burst of interrupts still cleans up", func(t *testing.T) {
		conn, err := client.Dial(server.Addr)
		must(t, err)
		defer conn.Close()
		hasSubtree := func() bool {
			names, err := conn.Children("/")
			must(t, err)
			return len(names) > 1 // besides /zookeeper
		}
		cmd := command("-servers", server.Addr, "-duration", "1m", "set")
		must(t, cmd.Start())
		for !hasSubtree() {
			must(t, conn.Sync())
		}
		for range 10 {
			_ = cmd.Process.Signal(os.Interrupt) // it may have ended
			must(t, conn.Sync())
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted || hasSubtree() {
			t.Errorf("ended with %v; subtree left: %v", err, hasSubtree())
		}
	})
}
