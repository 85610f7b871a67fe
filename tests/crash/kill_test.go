package crash

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestKillsUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	kills := 200
	if testing.Short() {
		kills = 20
	}
	p := rig.Start(t, "paddock.snapshotLogBytes=4096")
	l, dice := newLoad(1, 4, 32), rand.New(rand.NewPCG(1, 1))
	inFlight, midSnapshot := 0, 0
	for kill := range kills {
		ended := make(chan error, 1)
		target := l.answers.Load() + 1 + dice.Int64N(600)
		go func() { ended <- l.run(p.Addr, math.MaxInt) }()
		for l.answers.Load() < target {
			select {
			case err := <-ended:
				t.Fatalf("the load ended before kill %d: %v\n%s", kill, err, p.Log())
			case <-time.After(200 * time.Microsecond):
			}
		}
		p.Kill()
		rig.Must(t, <-ended)
		for _, w := range l.writers {
			inFlight += len(w.inFlight)
		}
		unfinished, err := filepath.Glob(filepath.Join(p.DataDir, "paddock", "snapshots-*", "*.tmp"))
		rig.Must(t, err)
		midSnapshot += len(unfinished)

		rig.Must(t, p.Restart())
		if err := l.verify(p.Addr); err != nil {
			t.Fatalf("after kill %d: %v", kill, err)
		}
	}

	loaded := map[string]bool{}
	for _, snapshot := range regexp.MustCompile(`snapshot=0x[1-9a-f]\w*`).FindAllString(p.Log(), -1) {
		loaded[snapshot] = true
	}
	t.Logf("%d kills, %d during a snapshot; %d requests answered, %d cut off; recovered from %d different snapshots",
		kills, midSnapshot, l.answers.Load(), inFlight, len(loaded))
	if midSnapshot == 0 || len(loaded) < kills/10 || inFlight < kills {
		t.Error("the kills missed the snapshots or the load")
	}
	if trouble := rig.Lines(p.Log(), "level=ERROR"); len(trouble) > 0 {
		t.Errorf("the server complained: %q", trouble)
	}
}
