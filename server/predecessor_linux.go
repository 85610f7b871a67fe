package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/store"
)

// CheckZooKeeperStopped fails if ZooKeeper, which takes no lock, is seen to run on these directories.
func CheckZooKeeperStopped(dataDir, logDir string) error {
	p, err := store.FindPredecessor(disk.OS{}, store.Options{DataDir: dataDir, LogDir: logDir})
	if err != nil || !p.HasData() {
		return err
	}
	if pid := zooKeeperOn(dataDir); pid != "" {
		return fmt.Errorf("ZooKeeper still runs on %s, as process %s; stop it first", dataDir, pid)
	}
	if n := len(p.Logs); n > 0 && isOpenForWriting(p.Logs[n-1].Path) {
		return fmt.Errorf("ZooKeeper still runs on %s: some process has %s open for writing; stop it first", dataDir, p.Logs[n-1].Path)
	}
	return nil
}

// zooKeeperOn finds a JVM whose last argument is a zoo.cfg with this dataDir. One that has written nothing
// since its start holds no file open.
func zooKeeperOn(dataDir string) (pid string) {
	ours, _ := os.Stat(dataDir)
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, process := range processes {
		line, _ := os.ReadFile(filepath.Join(process, "cmdline")) // empty if it has ended
		args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		if filepath.Base(args[0]) != "java" || !slices.ContainsFunc(args, isServerClass) {
			continue
		}
		dir, _, err := config.Directories([]string{seenBy(process, args[len(args)-1])}, func(string) string { return "" })
		if theirs, statErr := os.Stat(seenBy(process, dir)); err == nil && statErr == nil && os.SameFile(ours, theirs) {
			return filepath.Base(process)
		}
	}
	return ""
}

func isServerClass(arg string) bool {
	return strings.HasSuffix(arg, ".QuorumPeerMain") || strings.HasSuffix(arg, ".ZooKeeperServerMain")
}

// seenBy resolves a path as another process would.
func seenBy(process, path string) string {
	if filepath.IsAbs(path) {
		return process + "/root" + path
	}
	return process + "/cwd/" + path
}

// isOpenForWriting sees into other containers too: the kernel grants no read lease on such a file.
func isOpenForWriting(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() // which ends the lease
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	// NFS gives the same answer when it merely has no delegation.
	var stat unix.Statfs_t
	return errors.Is(err, unix.EAGAIN) && unix.Fstatfs(int(f.Fd()), &stat) == nil && stat.Type != unix.NFS_SUPER_MAGIC
}
