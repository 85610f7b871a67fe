package scripts

import (
	"regexp"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestATutorialOnThreeServers(t *testing.T) {
	t.Parallel()
	sites := newEnsemble(t)
	sites[0].start()
	sites[0].zkServer("status").Expect(1, "Error contacting service. It is probably not running.\n").Says("quorum")
	sites[1].start()
	sites[2].start()
	rig.Eventually(t, "one leader and two followers", func() bool {
		var modes []string
		for _, s := range sites {
			if status := s.zkServer("status"); status.Code == 0 {
				modes = append(modes, regexp.MustCompile(`Mode: .*`).FindString(status.Stdout))
			}
		}
		slices.Sort(modes)
		return slices.Equal(modes, []string{"Mode: follower", "Mode: follower", "Mode: leader"})
	})

	s := sites[0]
	if help := s.zkCli("help"); !regexp.MustCompile(`(?m)^\s*create `).MatchString(help.Stdout + help.Stderr) {
		t.Errorf("help does not list create: %+v", help)
	}
	s.zkCli("create /test hello").Expect(0).Says("Created /test\n")
	s.zkCli("create -s /test/job- x").Expect(0).Says("Created /test/job-0000000000\n")
	session := s
	session.Stdin = "create -e /test/mine x\nls /test\n"
	session.zkCli("").Expect(0, "[job-0000000000, mine]\n").Says("Created /test/mine\n")
	s.zkCli("ls /test").Expect(0, "[job-0000000000]\n") // The ephemeral node went with its shell.
	s.zkCli("get /test").Expect(0, "hello\n")

	session.Stdin = "get /test watch\nset /test changed\nsync /\n"
	watched := session.zkCli("").Expect(0, "hello\n")
	if len(rig.Lines(watched.Stdout+watched.Stderr, "WatchedEvent", "type:NodeDataChanged path:/test")) != 1 {
		t.Errorf("expected one event: %+v", watched)
	}

	other := sites[1]
	other.Stdin = "sync /\nget /test\n"
	other.zkCli("").Expect(0, "changed\n")
	s.zkCli("delete /test/job-0000000000").Expect(0)
	s.zkCli("delete /test").Expect(0)
	s.zkCli("get /test").Expect(1).Says("Node does not exist: /test")
	for _, s := range sites {
		s.stop()
	}
}
