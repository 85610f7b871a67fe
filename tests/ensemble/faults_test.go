package ensemble

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the faults and the requests; their timing still varies")
	faultCount = flag.Int("faults", 0, "faults for each ensemble (default: a few of each kind)")
)

func TestFaultsLoseNothing(t *testing.T) {
	for voters, faults := range map[int]int{3: rig.Scaled(3, 1) * len(plots), 5: rig.Scaled(len(plots), 3)} {
		t.Run(fmt.Sprint(voters), func(t *testing.T) {
			t.Parallel()
			e := rig.StartEnsemble(t, voters, "paddock.snapshotLogBytes=4096", "paddock.failoverTimeout=400")
			c := startCrowd(t, e.Members, *seed)
			s := saboteur{Ensemble: e, t: t, crowd: c, dice: rand.New(rand.NewPCG(*seed, 0))}
			s.run(cmp.Or(*faultCount, faults))
			c.stop()
			e.Roles()

			nodes := wantOneTree(t, e.Members)
			for _, u := range c.users {
				for _, path := range u.created {
					if _, ok := nodes[path]; !ok {
						t.Fatalf("%s was acknowledged and is gone", path)
					}
				}
			}
			wantLinearizable(t, c)
			wantNoLine(t, "level=ERROR", e.Members...)
			t.Logf("seed %d: %d nodes; events in the logs: %v", *seed, len(nodes), tally(e.Members))
		})
	}
}

// wantLinearizable reads every register once more, and judges the whole history.
func wantLinearizable(t *testing.T, c *crowd) {
	last := c.users[0]
	last.conn = dial(t, c.members[0])
	for n := range int64(registerCount) {
		must(t, last.perform(syncAndRead, registerPath(n)))
	}
	var history []porcupine.Operation
	outcomes, resumes := map[outcome]int{}, 0
	for _, u := range c.users {
		history, resumes = append(history, u.history...), resumes+u.resumes
	}
	for _, op := range history {
		outcomes[op.Output.(response).outcome]++
	}
	t.Logf("%d requests succeeded, %d met another version, %d went unanswered; %d resumes",
		outcomes[succeeded], outcomes[mismatched], outcomes[unanswered], resumes)
	if outcomes[mismatched] == 0 || outcomes[unanswered] == 0 {
		t.Error("the clients did not contend, or the faults missed them")
	}
	if bad := unlinearizable(t, history); bad != nil {
		_, info := porcupine.CheckOperationsVerbose(registers, bad, 0)
		picture := filepath.Join(t.ArtifactDir(), "history.html")
		must(t, porcupine.VisualizePath(registers, info, picture))
		t.Errorf("the history of %s is not linearizable; -artifacts keeps %s", bad[0].Input.(request).path, picture)
	}
}

// tally counts elections, kinds of sync and starts from a snapshot, to show what a run has covered.
func tally(members []*launch.Member) map[string]int {
	events, counts := regexp.MustCompile(`mode=leader|by=\w+|snapshot=0x[1-9a-f]`), map[string]int{}
	for _, m := range members {
		for _, event := range events.FindAllString(rig.Logs(m).Log(), -1) {
			if event, _, found := strings.Cut(event, "=0x"); found {
				counts["started from a "+event]++
			} else {
				counts[event]++
			}
		}
	}
	return counts
}

// A saboteur kills and freezes servers.
type saboteur struct {
	rig.Ensemble
	t     *testing.T
	crowd *crowd
	dice  *rand.Rand

	leader    *launch.Member
	followers []*launch.Member // shuffled
	down      []*launch.Member
}

// plots are the kinds of fault. Whoever is down at the end of one is then revived.
var plots = []func(s *saboteur){
	func(s *saboteur) { s.kill(s.leader).carryOn() },
	func(s *saboteur) { s.freeze(s.leader).carryOn() },
	func(s *saboteur) { s.kill(s.minority()...).carryOn() },
	func(s *saboteur) { s.freeze(s.minority()...).carryOn() },
	func(s *saboteur) { s.kill(s.Members...) },
	// The leader wakes just as it is being replaced.
	func(s *saboteur) { s.freeze(s.leader).pause(300, 500) },
	// The leader dies with a tail that nobody else has, and returns to a newer history.
	func(s *saboteur) {
		s.freeze(s.followers...).pause(0, 20).kill(s.Members...).revive(s.followers...).carryOn()
	},
	// The leader dies while it brings others up to date.
	func(s *saboteur) {
		s.kill(s.minority()...).carryOn().revive(s.down...).pause(0, 60).kill(s.leader).carryOn()
	},
	// Writes that only a bare quorum holds must outlive all of it but one server.
	func(s *saboteur) {
		behind := s.minority()
		s.kill(behind...).carryOn().kill(s.Without(append(behind, s.followers[len(behind)])...)...)
		s.revive(behind...).carryOn()
	},
	// Another server fails during the election.
	func(s *saboteur) { s.kill(s.leader).pause(0, 10).freeze(s.followers[0]).revive(s.leader).carryOn() },
}

func (s *saboteur) run(faults int) {
	var order []int
	for ; faults > 0 && !s.t.Failed(); faults, order = faults-1, order[1:] {
		if len(order) == 0 {
			order = s.dice.Perm(len(plots))
		}
		s.leader, s.followers = s.Roles()
		s.dice.Shuffle(len(s.followers), func(i, j int) { s.followers[i], s.followers[j] = s.followers[j], s.followers[i] })
		s.carryOn()
		plots[order[0]](s)
		s.revive(s.down...)
	}
	s.Roles()
	s.carryOn()
}

// minority returns the most followers that can be spared.
func (s *saboteur) minority() []*launch.Member { return slices.Clone(s.followers[:len(s.followers)/2]) }

func (s *saboteur) signal(signal syscall.Signal, victims []*launch.Member) *saboteur {
	for _, m := range victims {
		if err := m.Signal(signal); err != nil {
			s.t.Fatalf("server %d has ended by itself: %v", m.ID, m.Wait())
		}
		if !slices.Contains(s.down, m) {
			s.down = append(s.down, m)
		}
	}
	return s
}

func (s *saboteur) freeze(victims ...*launch.Member) *saboteur {
	return s.signal(syscall.SIGSTOP, victims)
}

func (s *saboteur) kill(victims ...*launch.Member) *saboteur {
	s.signal(syscall.SIGKILL, victims)
	for _, m := range victims {
		m.Kill() // for the wait
	}
	return s
}

func (s *saboteur) revive(victims ...*launch.Member) *saboteur {
	for _, m := range slices.Clone(victims) {
		if m.Running() {
			must(s.t, m.Signal(syscall.SIGCONT))
		} else {
			must(s.t, m.Spawn())
		}
		s.down = slices.DeleteFunc(s.down, func(other *launch.Member) bool { return other == m })
	}
	return s
}

func (s *saboteur) pause(minMs, maxMs int) *saboteur {
	time.Sleep(time.Duration(minMs+s.dice.IntN(maxMs-minMs)) * time.Millisecond)
	return s
}

// carryOn demands progress from the servers that are up.
func (s *saboteur) carryOn() *saboteur {
	s.t.Helper()
	s.crowd.awaitProgress(s.t)
	return s
}
