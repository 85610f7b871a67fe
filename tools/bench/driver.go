package bench

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// readBytes is the least room for one read: enough to empty a socket, so that few reads are needed.
	readBytes = 256 << 10
	// idleMs bounds a wait for sockets, and so how late a phase ends.
	idleMs = 10
	// tendInterval is how often sessions are checked for silence.
	tendInterval = 100 * time.Millisecond
)

// A driver is the loop: each reply that it reads is checked, timed and replaced by a new request, at once or
// when the schedule says.
type driver struct {
	tree     *model
	script   script
	fanout   *fanout // the script, if it is one
	sessions []*session
	poller   poller
	loading  bool      // whether replies are replaced
	schedule *schedule // nil in a closed loop
	latency  recorder

	laps, lapsDone chan *window // from and to the observer, if there is one

	start       time.Time
	now, tended time.Duration // now is the last reading of the clock
	maxFrame    int
	in          []byte // shared by all sessions, so it stays in the cache
	reply       reply  // lives here because a local would escape through script
}

func newDriver(tree *model, o Options) *driver {
	d := &driver{
		tree: tree, script: o.Workload.script(tree), start: time.Now(),
		maxFrame: readBytes + tree.stride + len(tree.paths), // more than any right reply
	}
	d.fanout, _ = d.script.(*fanout)
	if o.Rate > 0 {
		d.schedule = &schedule{interval: float64(time.Second) * float64(tree.operationsPerRequest()) / o.Rate}
	}
	d.in = make([]byte, d.maxFrame+readBytes)
	return d
}

// open adds a session: first those that send requests, then the watchers.
func (d *driver) open(addr string) error {
	s := &session{index: len(d.sessions), depth: d.tree.Depth}
	s.name = fmt.Sprintf("connection %d of %d, to %s", s.index+1, d.tree.Sessions+d.tree.Watchers, addr)
	c, err := dial(addr)
	if err != nil {
		return s.blame(err)
	}
	err = c.Sync() // this server may not have the nodes yet
	if err == nil && s.index >= d.tree.Sessions {
		s.depth = 0
		err = c.AddWatch(string(d.tree.root), proto.AddWatchRecursive)
	}
	if err != nil {
		c.Drop()
		return s.blame(err)
	}
	s.timeout, s.zxid = time.Duration(c.Granted.TimeoutMs)*time.Millisecond, c.LastZxid
	s.heard.answered = -1
	s.ring = make([]request, 1<<bits.Len(uint(s.depth)))
	if s.fd, err = detach(c); err != nil {
		return s.blame(err)
	}
	d.sessions = append(d.sessions, s)
	return d.poller.add(s)
}

func (d *driver) close() {
	for _, s := range d.sessions {
		_ = unix.Close(s.fd)
	}
	d.poller.close()
}

func (d *driver) readClock() { d.now = time.Since(d.start) }

// load puts every session's first requests in flight.
func (d *driver) load() error {
	d.loading = true
	if d.schedule != nil {
		d.readClock()
		d.restartSchedule()
		return nil
	}
	for _, s := range d.sessions {
		d.readClock()
		if err := d.send(s); err != nil {
			return s.blame(err)
		}
	}
	return nil
}

// round waits for sockets and serves each that is ready.
func (d *driver) round() error {
	if d.schedule != nil && d.loading {
		if err := d.pace(); err != nil {
			return err
		}
	}
	ready, err := d.poller.wait()
	if err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("poll: %w", err)
	}
	if len(ready) == 0 {
		d.readClock()
	}
	for _, s := range ready {
		if err = d.receive(s); err == nil {
			err = d.send(s)
		}
		if err != nil {
			return s.blame(err)
		}
	}
	return d.tend()
}

func (d *driver) send(s *session) error {
	s.now = d.now
	for d.loading && s.inFlight() < s.depth && (d.schedule == nil || d.takeTurn(s)) {
		start := len(s.out)
		d.script.next(s)
		s.out = proto.EndFrame(s.out, start)
	}
	if err := s.flush(); err != nil {
		return err
	}
	return d.poller.update(s)
}

func (d *driver) receive(s *session) error {
	n, err := read(s.fd, d.in[len(s.partial):])
	d.readClock()
	if err != nil {
		return unlessTransient("read", err)
	}
	if n == 0 {
		return errors.New("the server closed the connection")
	}
	rest := d.in[:copy(d.in, s.partial)+n]
	for len(rest) >= proto.LengthBytes {
		length := proto.FrameLength(rest)
		if length < proto.ReplyHeaderBytes || length > d.maxFrame {
			return wrong("a frame of %d bytes", length)
		}
		if len(rest) < proto.LengthBytes+length {
			break
		}
		if err := d.check(s, rest[proto.LengthBytes:][:length]); err != nil {
			return err
		}
		rest = rest[proto.LengthBytes+length:]
	}
	s.partial = append(s.partial[:0], rest...)
	return nil
}

func (d *driver) check(s *session, frame []byte) (err error) {
	r := &d.reply
	r.Reader = proto.NewReader(frame)
	r.ReplyHeader = r.Reader.ReplyHeader()
	if r.Xid == proto.XidEvent {
		err = d.checkEvent(s, r)
	} else {
		err = d.checkAnswer(s, r)
	}
	if r.Err() != nil || err == nil && r.Len() > 0 {
		return wrong("the frame with xid %d is malformed at %d bytes long", r.Xid, len(frame))
	}
	return err
}

func (d *driver) checkEvent(s *session, r *reply) error {
	if s.depth > 0 {
		return wrong("an event came to a session that set no watch")
	}
	sent, err := d.fanout.checkEvent(s, r)
	d.latency.record(d.now - sent)
	return err
}

func (d *driver) checkAnswer(s *session, r *reply) error {
	req, err := s.match(&r.ReplyHeader)
	if err != nil {
		return err
	}
	switch req.op {
	case proto.OpPing:
	case proto.OpSync:
		r.Bytes()
	case proto.OpCloseSession:
		s.closed = true
	default:
		if err := d.script.check(s, req, r); err != nil {
			return fmt.Errorf("%v: %w", req.op, err)
		}
		if d.fanout == nil { // which measures events instead
			d.latency.record(d.now - req.sent)
		}
	}
	s.zxid = r.Zxid
	return nil
}

// tend pings for the sessions that have nothing else to send, and gives up on a server that does not answer.
func (d *driver) tend() error {
	if d.now-d.tended < tendInterval {
		return nil
	}
	d.tended = d.now
	for _, s := range d.sessions {
		// A request's own time cannot tell of silence: in a backlog, it was due long before it was sent.
		if s.inFlight() == 0 || s.answered != s.heard.answered {
			s.heard.answered, s.heard.at = s.answered, d.now
		}
		if s.inFlight() > 0 {
			if d.now-s.heard.at > s.timeout {
				return s.blame(fmt.Errorf("no reply to %v within the session timeout of %v", s.slot(s.answered).op, s.timeout))
			}
		} else if !s.closed && d.now-s.slot(s.made-1).sent > s.timeout/3 {
			if err := d.ask(s, proto.OpPing); err != nil {
				return err
			}
		}
	}
	return nil
}

// ask sends an idle session's ping, sync or closeSession.
func (d *driver) ask(s *session, op proto.Op) error {
	s.now = d.now
	start := len(s.out)
	if s.begin(op); op == proto.OpSync {
		s.out = proto.AppendBytes(s.out, d.tree.root)
	}
	s.out = proto.EndFrame(s.out, start)
	if err := d.send(s); err != nil {
		return s.blame(err)
	}
	return nil
}

// askAll ends the load, and then has every session send op and wait for the answer.
func (d *driver) askAll(op proto.Op) error {
	d.loading = false
	if err := d.drain(); err != nil {
		return err
	}
	d.readClock()
	for _, s := range d.sessions {
		if err := d.ask(s, op); err != nil {
			return err
		}
	}
	return d.drain()
}

// keepAlive runs a task that may outlast the session timeout, and meanwhile pings for the idle sessions.
func (d *driver) keepAlive(task func() error) error {
	outcome := make(chan error, 1)
	go func() { outcome <- task() }()
	for len(outcome) == 0 {
		// Not in the poller, whose raw wait would keep a processor from the task.
		time.Sleep(idleMs * time.Millisecond)
		d.readClock()
		if err := d.tend(); err != nil {
			return errors.Join(err, <-outcome)
		}
		if err := d.drain(); err != nil {
			return errors.Join(err, <-outcome)
		}
	}
	return <-outcome
}

func (d *driver) drain() error {
	for slices.ContainsFunc(d.sessions, func(s *session) bool { return s.inFlight() > 0 }) {
		if err := d.round(); err != nil {
			return err
		}
	}
	return nil
}
