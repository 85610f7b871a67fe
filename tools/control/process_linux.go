package control

import (
	"fmt"
	"os"
	"strings"
)

// processIDs returns words, among which are the ids of all processes.
func processIDs() ([]string, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	return proc.Readdirnames(0)
}

// commandLineOf returns a process's arguments joined by spaces, or "" if there is none.
func commandLineOf(pid int) string {
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(strings.TrimSuffix(string(arguments), "\x00"), "\x00", " ")
}

// hasEnded is true of a zombie too, since in a container nobody may ever reap it. A process is shown as one
// when its first thread ends, but holds its ports and locks until the last does.
func hasEnded(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || strings.Contains(string(status), "\nState:\tZ") && strings.Contains(string(status), "\nThreads:\t1\n")
}
