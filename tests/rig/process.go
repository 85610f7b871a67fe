// Package rig starts whole servers for tests: as child processes, or inside the test on a file system of
// its choice. Either way the test sees only what a user would, through the client port and the log.
package rig

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

var binary string

// Main builds zk-server and runs the tests. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "rig")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if binary, err = launch.BuildPaddock(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A Process is a zk-server that ends with the test.
type Process struct{ *launch.Server }

// Configure prepares a process with extra zoo.cfg lines, and starts nothing. Unless ulimit is empty, the
// process runs under those arguments of the shell's ulimit.
func Configure(t *testing.T, ulimit string, config ...string) Process {
	t.Helper()
	program := func(configPath string, flags []string) []string {
		argv := launch.Paddock(binary)(configPath, flags)
		if ulimit == "" {
			return argv
		}
		return append([]string{"sh", "-c", "ulimit " + ulimit + ` && exec "$@"`, "sh"}, argv...)
	}
	s, err := launch.Configure(launch.Options{Program: program, Dir: t.TempDir(), Config: config})
	Must(t, err)
	t.Cleanup(s.Kill)
	return Process{s}
}

// Start returns a process that is serving.
func Start(t *testing.T, config ...string) Process {
	t.Helper()
	p := Configure(t, "", config...)
	Must(t, p.Restart())
	return p
}

// Log returns all that the process and its predecessors have printed.
func (p Process) Log() string {
	text, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Must ends the test at an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Lines returns the lines of a log that contain all of parts.
func Lines(log string, parts ...string) (found []string) {
lines:
	for line := range strings.Lines(log) {
		for _, part := range parts {
			if !strings.Contains(line, part) {
				continue lines
			}
		}
		found = append(found, line)
	}
	return found
}
