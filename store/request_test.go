package store

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
)

func TestARequestedPurgeKeepsWhatRecoveryAndLearnersNeed(t *testing.T) {
	fsys, opts := twin.New(1), twoDirs
	opts.Retention = Retention{KeepAll: true}
	s := started(t, fsys, opts)
	s.churn(8)
	purge := func(asked, wantKept int) {
		t.Helper()
		request := PurgeRequest(opts.DataDir, asked)
		check(disk.WriteFile(fsys, request, nil), s.PurgeIfAsked(noon))
		if _, err := fsys.Open(request); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the request is still there: %v", err)
		}
		if kept := must(s.live().listSnapshots()); len(kept) != wantKept {
			t.Errorf("asked for %d snapshots, kept %v", asked, kept)
		}
	}
	reachesBack := func() bool { return must(s.Log().History().Extents())[0].Prev == 0 }

	s.Hold(0)
	if purge(5, 5); !reachesBack() {
		t.Error("purged log that a learner needs")
	}
	s.Hold(s.tree.Zxid())
	if purge(1, minSnapshots); reachesBack() {
		t.Error("kept log that nothing needs")
	}
	check(s.Close(), s.start(fsys, opts))
}
