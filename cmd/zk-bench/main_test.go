package main

import (
	"bytes"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

const brief = "-json -warmup 0 -duration 300ms -sessions 2 -nodes 4 "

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
		{brief + "-rate 2k -skew 1.5 -size 5-50 -label x set=1,get=3", 0,
			`{"workload":"get=3,set=1","sessions":2,"depth":64,"nodes":4,"value_bytes":5,"watchers":0,"skew":1.5,` +
				`"max_value_bytes":50,"rate":2000,`},
		{"get=1,put=2", exitUsage, `no operation "put"`},
		{"-size 9-0 get", exitUsage, "rising range"},
		{"-rate 5x get", exitUsage, "not a rate"},
		{"-rate 5 -sweep get", exitUsage, "either"},
		{"old.json", exitUsage, "add -html"},
		{"-html old.json new.json", exitUsage, "would overwrite"},
		{"-html " + filepath.Join(t.TempDir(), "no", "r.html") + " get", exitFailed, "no such file"},
	} {
		cmd := command(append([]string{"-servers", server.Addr}, strings.Fields(c.args)...)...)
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: exit code %d and %q, want %d and %q", c.args, code, output, c.code, c.want)
		}
	}

	briefly := func(args ...string) *exec.Cmd {
		return command(slices.Concat([]string{"-servers", server.Addr}, strings.Fields(brief), args)...)
	}
	t.Run("a saved sweep is compared with a new run", func(t *testing.T) {
		saved, page := filepath.Join(t.TempDir(), "old.json"), filepath.Join(t.TempDir(), "r.html")
		output, err := briefly("-sweep", "-label", "<old>", "get").Output()
		must(t, err)
		results, err := bench.ReadResults(bytes.NewReader(output))
		must(t, err)
		if len(results) != 9 || results[0].Rate != 0 || results[8].Rate != math.Round(results[0].PerSecond) {
			t.Errorf("the sweep gave %s", output)
		}
		must(t, os.WriteFile(saved, output, 0o600))
		if output, err := briefly("-html", page, saved, "get").CombinedOutput(); err != nil || bytes.Contains(output, []byte("\x1b")) {
			t.Errorf("%v, with output %q", err, output)
		}
		html, err := os.ReadFile(page)
		must(t, err)
		for _, want := range []string{"Latency against throughput", "Throughput of " + server.Addr + " over that of &lt;old&gt;"} {
			if !bytes.Contains(html, []byte(want)) {
				t.Errorf("the report lacks %q", want)
			}
		}
	})

	t.Run("a terminal shows progress", func(t *testing.T) {
		cmd := briefly("get")
		cmd.Env = append(cmd.Env, "TERM=xterm")
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 40})
		must(t, err)
		defer terminal.Close()
		shown, _ := io.ReadAll(terminal) // ends with an error when the command does
		must(t, cmd.Wait())
		// The line is cut to fit, and erased before the result.
		if !regexp.MustCompile(`\[Kget: measuring \[#{16}\] 0s of\r.*\r\x1b\[K\{"workload"`).Match(shown) {
			t.Errorf("the terminal got %q", shown)
		}
	})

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
