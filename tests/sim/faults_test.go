package sim

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	longestFault = 3 * time.Second // outlasts every timeout but initLimit
	sectorBytes  = 512
)

// A storm does harm at random until it is over.
type storm struct {
	*world
	faults []fault
	over   bool
	wiped  *server // and not yet started again
	torn   *server // loses power in its next long append
}

type fault func(*storm, *server)

var allFaults = []fault{
	(*storm).end, (*storm).endInsideJob, (*storm).tear, (*storm).blackOut, (*storm).wipe, (*storm).isolate, (*storm).split,
	(*storm).cutOne, (*storm).delay, (*storm).reset, (*storm).pause, (*storm).stall, (*storm).jump,
}

// delicate moments are too short to be hit by chance, so a server that logs one may be struck at once.
var delicate = []string{"the election is over", "syncing with", "syncing a learner", "dropping", "installed", "serving"}

// newStorm uses only some kinds of fault, since a few that repeat go deeper than all at once.
func newStorm(w *world) *storm {
	s := &storm{world: w}
	for range 2 + w.rand.IntN(8) {
		s.faults = append(s.faults, pick(w.rand, allFaults...))
	}
	gap, odds := pick(w.rand, 600*ms, 1500*ms, 3*time.Second), pick(w.rand, 6, 20, 1000)
	var next func()
	next = func() {
		s.strike(pick(w.rand, w.servers...))
		s.soon(w.upTo(gap), next)
	}
	s.soon(w.upTo(gap), next)
	w.onLog = func(at *server, line string) {
		if slices.ContainsFunc(delicate, func(start string) bool { return strings.HasPrefix(line, start) }) && w.oneIn(odds) {
			s.soon(w.upTo(2*(w.latency+w.diskTime)), func() { s.strike(at) })
		}
	}
	w.onPacket = func(_, to int64, p *proto.Packet) {
		if v := s.torn; !s.over && v == w.server(to) && p.Type == proto.PacketProposals && len(p.Data) > sectorBytes {
			s.torn = nil
			s.endAfter(v, 1, v.crash) // the write, but not its sync
		}
	}
	return s
}

func (s *storm) soon(delay time.Duration, do func()) {
	s.after(delay, func() {
		if !s.over {
			do()
		}
	})
}

// strike harms a server, or as often a leader.
func (s *storm) strike(victim *server) {
	if leader := s.leader(); leader != nil && s.oneIn(2) {
		victim = leader
	}
	pick(s.rand, s.faults...)(s, victim)
}

func (s *storm) duration() time.Duration {
	return pick(s.rand, s.upTo(longestFault), s.upTo(longestFault), s.anyScale(longestFault))
}

// calm ends every fault, and returns when the last pause is over.
func (s *storm) calm() {
	s.tell(0, "THE STORM IS OVER")
	s.over = true
	clear(s.routes)
	for _, v := range s.servers {
		v.reprieve()
		s.runFor(max(v.pausedUntil, v.busyUntil, v.stalledUntil, s.now) - s.now)
	}
}

func (s *storm) restartLater(v *server) {
	s.after(s.duration(), func() {
		switch {
		case v.process != nil:
		case v == s.wiped && !v.forgotten():
			s.restartLater(v)
		default:
			if v == s.wiped {
				s.wiped = nil
			}
			if !s.over && s.oneIn(8) {
				s.endInsideJob(v) // of its recovery
			}
			v.start()
		}
	})
}

func (s *storm) end(v *server) {
	pick(s.rand, v.crash, v.crash, v.kill, v.stop)()
	s.restartLater(v)
}

func (s *storm) endInsideJob(v *server) {
	s.endAfter(v, s.rand.IntN(pick(s.rand, 4, 20, 100)), pick(s.rand, v.crash, v.crash, v.kill))
}

func (s *storm) endAfter(v *server, ops int, end func()) {
	v.doomAfter(ops, func() {
		end()
		s.restartLater(v)
	})
}

func (s *storm) tear(v *server) { s.torn = v }

// blackOut cuts the power of most servers at once, while they are writing.
func (s *storm) blackOut(spared *server) {
	for _, v := range s.servers {
		s.stall(v)
	}
	s.soon(s.anyScale(time.Second), func() {
		for _, v := range s.servers {
			if v != spared || s.oneIn(2) {
				v.crash()
				v.stalledUntil = 0
				s.restartLater(v)
			}
		}
	})
}

// wipe loses one server's data, which is as much as an ensemble can be asked to survive.
func (s *storm) wipe(v *server) {
	if s.wiped == nil && !slices.ContainsFunc(s.servers, func(other *server) bool {
		return other != v && s.membership.Votes(other.id) && !other.holdsData
	}) {
		s.reached["wipe"]++
		s.wiped = v
		v.wipe()
		s.restartLater(v)
	}
}

func (s *storm) harmForAWhile(routes []route, by condition) {
	s.tell(0, fmt.Sprintf("ROUTES %v GET %+v", routes, by))
	lasts := s.duration()
	for _, r := range routes {
		s.soon(lasts, s.harm(r, by))
	}
}

// between lists the routes out of a group of servers, those into it, or both.
func (s *storm) between(inside func(*server) bool) (routes []route) {
	direction := s.rand.IntN(4)
	for _, a := range s.servers {
		for _, b := range s.servers {
			if inside(a) && !inside(b) && direction != 0 || !inside(a) && inside(b) && direction != 1 {
				routes = append(routes, route{a.id, b.id})
			}
		}
	}
	return routes
}

func (s *storm) isolate(v *server) {
	s.harmForAWhile(s.between(func(a *server) bool { return a == v }), condition{cuts: 1})
}

func (s *storm) split(v *server) {
	side := s.rand.Uint64()
	s.harmForAWhile(s.between(func(a *server) bool { return a == v || side>>a.id&3 == 0 }), condition{cuts: 1})
}

// oneRoute leads to or from v, and at its other end has a server or a client.
func (s *storm) oneRoute(v *server) []route {
	other := pick(s.rand, pick(s.rand, s.servers...).id, pick(s.rand, s.clients...).host)
	return []route{pick(s.rand, route{v.id, other}, route{other, v.id})}
}

func (s *storm) cutOne(v *server) { s.harmForAWhile(s.oneRoute(v), condition{cuts: 1}) }

func (s *storm) delay(v *server) {
	routes := pick(s.rand, s.oneRoute(v), s.between(func(a *server) bool { return a == v }))
	s.harmForAWhile(routes, condition{delay: s.duration() / 2})
}

func (s *storm) reset(v *server) {
	if p := v.process; p != nil {
		s.tell(v.id, "HAS CONNECTIONS RESET")
		for _, k := range p.sockets {
			if s.oneIn(2) {
				k.abort(syscall.ECONNRESET)
			}
		}
	}
}

// pause stops a whole process, or its writer while its connections are still served.
func (s *storm) pause(v *server) {
	until, what := &v.pausedUntil, "PAUSES"
	if s.oneIn(3) {
		until, what = &v.busyUntil, "HAS ITS WRITER HELD UP"
	}
	*until = max(*until, s.now+s.duration())
	s.tell(v.id, fmt.Sprint(what, " UNTIL ", *until))
}

func (s *storm) stall(v *server) {
	v.stalledUntil = max(v.stalledUntil, s.now+s.duration())
	s.tell(v.id, fmt.Sprint("HAS ITS DISK STALL UNTIL ", v.stalledUntil))
}

func (s *storm) jump(v *server) {
	s.tell(v.id, "HAS ITS WALL CLOCK JUMP")
	v.wallMs += pick[int64](s.rand, -1, 1) * s.anyScale(time.Hour).Milliseconds()
}
