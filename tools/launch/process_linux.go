package launch

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// clockTick is the unit of times in /proc: USER_HZ is 100 on every architecture that Go supports.
const clockTick = 10 * time.Millisecond

// childAttributes make the child die with its parent. It has its own process group so that Ctrl-C reaches
// only the parent, which may still need the server to clean up.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

func usage(pid int) (Usage, error) {
	path := fmt.Sprintf("/proc/%d/stat", pid)
	stat, err := os.ReadFile(path)
	if err != nil {
		return Usage{}, err
	}
	// proc(5) numbers the fields from 1. The second is the command in brackets, which may hold anything.
	const afterCommand, utime, stime, rss = 3, 14, 15, 24
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	wanted := fields[utime-afterCommand] + " " + fields[stime-afterCommand] + " " + fields[rss-afterCommand]
	var user, system, pages int64
	if _, err := fmt.Sscan(wanted, &user, &system, &pages); err != nil {
		return Usage{}, fmt.Errorf("%s: %w", path, err)
	}
	return Usage{ResidentBytes: pages * int64(os.Getpagesize()), CPU: time.Duration(user+system) * clockTick}, nil
}
