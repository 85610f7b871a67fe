//go:build interop

package mixed

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// ZooKeeper 3.8.0 skips a zxid for a multi with a null path. Paddock cannot tell that from a lost
// transaction (ZOOKEEPER-2418, 4925), so it takes a snapshot.
func TestGapInZooKeepersHistory(t *testing.T) {
	if *classPath != "" {
		t.Skip("ZooKeeper 3.9.5 leaves no gap")
	}
	e := configure(t, "PZZ", direct)
	e.startUnder(3)
	before := len(e.syncs(1))
	e.provoked = regexp.MustCompile(`PrepRequestProcessor - (Failed to process|Dumping)|"path" is null|Got zxid`)
	c := e.dial(3)
	c.Queue(proto.OpMulti, multi(proto.Write{Op: proto.OpDelete}).body) // it is never answered
	rig.Must(t, c.Flush())
	e.await("the leader to fail on the multi", func() bool { return strings.Contains(e.log(3), "Failed to process") })
	e.fill(2, 10)
	e.await("Paddock to take a snapshot", func() bool { return slices.Contains(e.syncs(1)[before:], snap) })
	e.wantLeader(3)
	e.wantTree(e.readTree(2), 1) // the leader's own clients stay stuck behind the multi
}
