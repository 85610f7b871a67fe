//go:build !linux

package control

import (
	"os/exec"
	"strconv"
	"strings"
)

// processIDs returns words, among which are the ids of all processes.
func processIDs() ([]string, error) {
	output, err := exec.Command("ps", "-A", "-o", "pid=").Output()
	return strings.Fields(string(output)), err
}

// commandLineOf returns a process's arguments joined by spaces, or "" if there is none.
func commandLineOf(pid int) string { return column(pid, "args") }

// hasEnded is true of a zombie too.
func hasEnded(pid int) bool {
	state := column(pid, "state")
	return state == "" || state[0] == 'Z'
}

func column(pid int, name string) string {
	output, _ := exec.Command("ps", "-ww", "-o", name+"=", "-p", strconv.Itoa(pid)).Output() // fails without a process
	return strings.TrimSpace(string(output))
}
