package sim

import (
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/session"
	"github.com/paddock-zk/paddock/store"
)

// A process is one run of a server. It drives its replica as package server does, and is that replica's
// Pipeline, Workers and Network.
type process struct {
	*server
	origin  time.Duration // its monotonic clock at time zero
	store   *store.Store
	service *session.Service
	replica *replica.Replica
	status  replica.Status

	calls       []func()
	submissions []session.Submission
	roundDue    bool
	lastTick    time.Duration
	jobs        []job // the first is running
	// suspended takes the next step of the last job that waited inside a write.
	suspended func() (waiting bool)

	sockets         []*socket
	conns           []*session.Conn
	links           []*link
	channels, dials map[int64]*socket // on the election port
}

func newProcess(s *server, data *store.Store, recovered store.Recovered) *process {
	w, logger := s.w, slog.New(s)
	p := &process{
		server: s, origin: pick(w.rand, 0, w.upTo(time.Hour)) - w.now, store: data, lastTick: w.now,
		channels: map[int64]*socket{}, dials: map[int64]*socket{},
	}
	p.service = &session.Service{
		Pipeline: p, Auth: new(engine.Auth), Logger: logger, Lease: new(session.Lease), MaxRequestBytes: 1 << 20,
		MinTimeout: minSessionTimeout, MaxTimeout: time.Minute,
		Word: func(string) (string, bool) { return "", false }, Now: func() time.Duration { return p.instant().Monotonic },
	}
	w.ledger.sawTree(s, recovered.Tree)
	p.replica = replica.New(recovered, replica.Options{
		Quorum: quorum.Config{
			ID: s.id, Membership: s.membership, TickInterval: tickInterval, FailoverTimeout: w.failover,
			InitLimit: w.initLimit, SyncLimit: w.syncLimit, Limits: w.limits, Logger: logger,
		},
		Rules:        engine.Rules{Auth: p.service.Auth, MaxTxnBytes: 2 << 20},
		ReapInterval: time.Minute, ReapPerMinute: 10_000,
	}, replica.World{Service: p.service, Store: data, Network: p, Workers: p, Random: w}, p.instant())
	p.after(tickInterval, p.raise)
	return p
}

func (p *process) instant() replica.Instant {
	return replica.Instant{WallMs: p.wallMs + p.w.now.Milliseconds(), Monotonic: p.origin + p.w.now}
}

func (p *process) alive() bool { return p.process == p }

// after does something later, once the process is not paused, unless it has ended.
func (p *process) after(delay time.Duration, do func()) {
	p.w.after(delay, func() {
		switch {
		case !p.alive():
		case p.w.now < p.pausedUntil:
			p.after(p.pausedUntil-p.w.now+p.w.upTo(ms), do)
		default:
			do()
		}
	})
}

func (p *process) post(call func()) {
	if call != nil {
		p.calls = append(p.calls, call)
		p.raise()
	}
}

func (p *process) Submit(s session.Submission) {
	p.submissions = append(p.submissions, s)
	p.raise()
}

func (p *process) Proceed() { p.raise() }

func (p *process) Congested() bool { return p.status.OutstandingBytes > p.w.backlogBytes }

// raise wakes the writer, late enough for several inputs to share a round.
func (p *process) raise() {
	if !p.roundDue {
		p.roundDue = true
		p.after(p.w.upTo(p.w.latency/4), p.round)
	}
}

func (p *process) round() {
	w, r := p.w, p.replica
	if w.now < p.busyUntil {
		p.after(p.busyUntil-w.now, p.round)
		return
	}
	calls, submissions := p.calls, p.submissions
	p.calls, p.submissions, p.roundDue = nil, nil, false
	r.SetTime(p.instant())
	for _, call := range calls {
		call()
	}
	for i := range submissions {
		r.Submit(&submissions[i])
	}
	if elapsed := w.now - p.lastTick; elapsed >= tickInterval {
		r.Tick(min(elapsed, 2*tickInterval), func() bool { return true })
		p.lastTick = w.now
		p.after(tickInterval, p.raise)
	}
	if !p.survives(r.Advance()) {
		return
	}
	p.status = r.Status()
	w.ledger.sawCommit(p.server, r.Node().Committed())
	p.withTree(func(tree *engine.Tree) {
		p.holdsData = true
		w.ledger.sawTree(p.server, tree)
	})
}

// withTree shows the tree that clients see, if the process is serving.
func (p *process) withTree(see func(*engine.Tree)) {
	if tree, _ := p.service.Tree(); tree != nil {
		defer tree.Close()
		see(tree)
	}
}

// acceptClient is the transport of a client's connection.
func (p *process) acceptClient(k *socket) {
	var conn *session.Conn
	end := func(error) {
		conn.Close()
		p.conns = slices.DeleteFunc(p.conns, func(c *session.Conn) bool { return c == conn })
	}
	turn := func(input []byte) {
		out, next := conn.Serve(input, false)
		if out.Len() > 0 {
			k.send(slices.Clone(out.B))
		}
		switch out.Release(); next {
		case session.Close:
			k.close()
			end(nil)
		case session.Again:
			conn.Wake()
		}
	}
	woken := false
	conn = p.service.NewConn(netip.AddrPortFrom(netip.IPv6Loopback(), uint16(k.peer.host)), func(session.Urgency) {
		if !woken {
			woken = true
			p.after(p.w.upTo(p.w.latency/4), func() {
				if woken = false; !k.closed {
					turn(nil)
				}
			})
		}
	})
	p.conns, k.onData, k.onEnd = append(p.conns, conn), turn, end
}

// release ends the sockets of a dead process and frees its tree, which the collector cannot.
func (p *process) release(hangUp func(*socket)) {
	for _, k := range p.sockets {
		hangUp(k)
	}
	p.dying = true
	defer func() { p.dying = false }()
	p.finishSuspended()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.replica.Close()
}
