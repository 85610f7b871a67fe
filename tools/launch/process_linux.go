package launch

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// childAttributes make the child die with its parent. It has its own process group so that Ctrl-C reaches
// only the parent, which may still need the server to clean up.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

var residentLines = regexp.MustCompile(`\nVmHWM:\s+(\d+) kB\nVmRSS:\s+(\d+) kB\n`)

func usage(pid int) (Usage, error) {
	path := fmt.Sprintf("/proc/%d/status", pid)
	status, err := os.ReadFile(path)
	if err != nil {
		return Usage{}, err
	}
	fields := residentLines.FindStringSubmatch(string(status))
	if fields == nil {
		return Usage{}, fmt.Errorf("%s gives no resident size", path)
	}
	var peakKiB, residentKiB int64
	if _, err := fmt.Sscan(fields[1]+" "+fields[2], &peakKiB, &residentKiB); err != nil {
		return Usage{}, fmt.Errorf("%s: %w", path, err)
	}
	// This is the clock that clock_getcpuclockid(3) names. The times in /proc move in steps of 10 ms.
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &cpu); err != nil {
		return Usage{}, fmt.Errorf("read the CPU clock of process %d: %w", pid, err)
	}
	return Usage{ResidentBytes: residentKiB << 10, PeakResidentBytes: peakKiB << 10, CPU: time.Duration(cpu.Nano())}, nil
}
