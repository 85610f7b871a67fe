package crash

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/tests/rig"
)

// The twin replaces the system calls, and a kill leaves the page cache alone, so neither would notice if the
// real syncs did nothing. Linux refuses to sync these two, and only a call that reaches it can find that out.
func TestRealSyncsReachTheKernel(t *testing.T) {
	f, err := disk.OS{}.Edit(os.DevNull)
	rig.Must(t, err)
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("syncing %s gave %v", os.DevNull, err)
	}
	if err := (disk.OS{}).SyncDir("/proc"); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("syncing /proc gave %v", err)
	}
}
