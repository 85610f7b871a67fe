//go:build interop

package mixed

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/tests/rig"
)

// The kinds of sync.
const diff, trunc, snap = "DIFF", "TRUNC", "SNAP"

var (
	syncLine = regexp.MustCompile(
		`Getting a (diff|snapshot) from|(Truncating) log to get in sync|syncing with the leader.* by=(\w+)`)
	snapshotLines  = regexp.MustCompile(`(?s)by=SNAP \S+ from=(\w+).*?installed a copy[^\n]* zxid=(\w+)`)
	zooKeeperSyncs = strings.NewReplacer("diff", diff, "Truncating", trunc, "snapshot", snap)

	// complaint matches exceptions, errors, and the warnings by which ZooKeeper reports a peer's mistake.
	complaint = regexp.MustCompile(`^[\w.$]+(Exception|Error)\b|\] ERROR |level=ERROR|` +
		`(?i:digests? (are not matching|mismatch))|Committing .*but|without seeing txn|Unknown packet type|` +
		`Not expecting a sync|unexpected quorum packet|Got zxid 0x\w+ expected 0x\w{9,}$`)
	// explained matches what follows from a kill, or from a peer or a client that has gone. The exception under
	// an error is a line of its own, and must be explained too.
	explained = regexp.MustCompile(strings.Join([]string{
		`^java\.io\.EOFException`,
		`^java\.lang\.InterruptedException`,
		`^java\.net\.(Connect|Socket)Exception`,
		`^java\.nio\.channels\.(AsynchronousClose|ClosedChannel|CancelledKey)Exception`,
		`^java\.io\.IOException: (Channel eof|ZooKeeperServer not running|Broken pipe|Connection reset)`,
		`^EndOfStreamException`,
		`^java\.lang\.Exception: shutdown`,
		`(Unexpected exception|Exception while sending packets) in LearnerHandler`,
		`Failed to send last message|Failed connect to|(Error while accessing|Unable to access) socket`,
		`Error sending data synchronously|retries exceeded\. tries=`,
		// A learner's threads end this way if they write to a leader that has died. The process goes on.
		`Severe unrecoverable error, from thread : (FollowerRequestProcessor|ObserverRequestProcessor|SyncThread)`,
		`^java\.lang\.NullPointerException: .* "this\.learner\.sock" is null`,
		`Last transaction was partial`,
		`Unhandled scenario for peer sid: \d+ fall back to use snapshot`, // a leader's way to choose SNAP
		`Got zxid 0x\w+00000001 expected`,                                // the first of an epoch
	}, "|"))
)

func (e *ensemble) log(id int) string {
	text, err := os.ReadFile(e.servers[id].LogPath)
	if !os.IsNotExist(err) {
		rig.Must(e.t, err)
	}
	return string(text)
}

// syncs lists the syncs that a server has begun as a learner.
func (e *ensemble) syncs(id int) (kinds []string) {
	for _, match := range syncLine.FindAllStringSubmatch(e.log(id), -1) {
		kinds = append(kinds, zooKeeperSyncs.Replace(strings.Join(match[1:], "")))
	}
	return kinds
}

// join starts a server, which must come to follow that leader through one sync, of one of those kinds.
func (e *ensemble) join(id, leader int, kinds ...string) {
	e.t.Helper()
	before := len(e.syncs(id))
	e.spawn(id)
	e.wantLeader(leader)
	if got := e.syncs(id)[before:]; len(got) != 1 || !slices.Contains(kinds, got[0]) {
		e.t.Fatalf("server %d joined by %v, want one of %v", id, got, kinds)
	}
}

// tookFuzzySnapshot reports whether transactions were committed while Paddock's last SNAP was under way.
func (e *ensemble) tookFuzzySnapshot(id int) bool {
	all := snapshotLines.FindAllStringSubmatch(e.log(id), -1)
	return len(all) > 0 && all[len(all)-1][1] != all[len(all)-1][2]
}

func (e *ensemble) auditLogs() {
	for id := range e.servers {
		seen := map[string]bool{}
		for line := range strings.SplitSeq(e.log(id), "\n") {
			if e.provoked != nil && e.provoked.MatchString(line) {
				continue
			}
			if complaint.MatchString(line) && !explained.MatchString(line) && !seen[line] && len(seen) < 10 {
				seen[line] = true
				e.t.Errorf("server %d logged: %.300s", id, line)
			}
		}
	}
	if e.t.Failed() {
		e.t.Log("-artifacts keeps the servers' logs and files")
	}
}
