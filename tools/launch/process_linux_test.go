package launch_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/tools/launch"
)

// The test runs itself as the parent. The child holds a named pipe open, so its death is that pipe's end.
func TestChildDiesWithItsParent(t *testing.T) {
	const variable = "LAUNCH_TEST_PIPE"
	if pipe := os.Getenv(variable); pipe != "" {
		server, err := launch.Configure(launch.Options{Dir: filepath.Dir(pipe), Program: func(string, []string) []string {
			return []string{"sh", "-c", `exec sleep 120 >"$0"`, pipe}
		}})
		must(t, err)
		must(t, server.Spawn())
		t.Fatal("the child ended first:", server.Wait())
	}

	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	parent := exec.Command(os.Args[0], fmt.Sprintf("-test.run=^%s$", t.Name()))
	parent.Env = append(os.Environ(), variable+"="+path)
	must(t, parent.Start())
	pipe, err := os.Open(path) // returns once the child has opened it
	must(t, err)
	defer pipe.Close()
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	must(t, pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Fatal("the child outlived its parent:", err)
	}
}
