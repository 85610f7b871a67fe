package launch_test

import (
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

func testLifecycle(t *testing.T, program launch.Program, stopCode int) {
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:NoSuchOption")
	t.Setenv("JVMFLAGS", "-Djute.maxbuffer=nonsense")
	server, err := launch.Start(launch.Options{Program: program, Dir: t.TempDir(), Config: []string{"tickTime=1000"}})
	must(t, err)
	defer server.Kill()
	before, err := client.Dial(server.Addr)
	must(t, err)
	defer before.Drop()
	if got := before.Granted.TimeoutMs; got != 20000 {
		t.Errorf("the session timeout is %d ms, want 20 ticks of the configured 1000", got)
	}
	_, err = before.Create("/kept", []byte("value"), proto.ModeEphemeral)
	must(t, err)
	if runtime.GOOS == "linux" {
		usage, err := server.Usage()
		if err != nil || usage.ResidentBytes < 1<<20 || usage.ResidentBytes > 1<<30 ||
			usage.PeakResidentBytes < usage.ResidentBytes || usage.CPU <= 0 {
			t.Errorf("Usage() = %+v, %v", usage, err)
		}
	}

	killed := server.Pid()
	must(t, server.Restart())
	if server.Pid() == killed {
		t.Error("Restart kept the process")
	}
	after, err := before.Resume(server.Addr)
	must(t, err)
	if data, _, err := after.Get("/kept"); err != nil || string(data) != "value" {
		t.Errorf("after the restart: %q, %v", data, err)
	}
	must(t, after.Close())
	if _, err := after.Resume(server.Addr); !errors.Is(err, client.ErrExpired) {
		t.Errorf("resuming a closed session: %v", err)
	}
	if err := server.Stop(); (err == nil) != (stopCode == 0) || exitCode(err) != stopCode {
		t.Errorf("Stop() = %v, want exit code %d", err, stopCode)
	}
}

func TestFailedStartShowsTheLog(t *testing.T) {
	program := func(string, []string) []string { return []string{"sh", "-c", "echo $((6*7)) reasons >&2; exit 3"} }
	_, err := launch.Start(launch.Options{Program: program, Dir: t.TempDir()})
	if exitCode(err) != 3 || !strings.Contains(err.Error(), "42 reasons") {
		t.Fatalf("got %v", err)
	}
}
