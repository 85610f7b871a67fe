package front

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/panjf2000/gnet/v2"

	"github.com/paddock-zk/paddock/session"
)

const (
	// maxTurnsInARow is how long one connection may keep a loop before it is parked to finish elsewhere.
	maxTurnsInARow = 4
	// Between two polls a loop sends events to this many connections, or to this part of those waiting.
	// Requests then get past a large fan-out, and their events join those not yet sent.
	minEventTurns, eventTurnsDivisor = 8, 32
	// readBytes is the most input in one turn: some 700 reads, which take a fraction of a millisecond.
	readBytes = 32 << 10
	// A turn that sends floodBytes belongs to a client that can keep the loop busy for ever. The loop then
	// offers its core to the threads that wait for one, such as the disk worker with another client's write.
	floodBytes = 64 << 10
)

// A loop is one gnet event loop. Each has a gnet.Client of its own, so that its handlers know it.
type loop struct {
	gnet.BuiltinEventEngine
	client      *gnet.Client
	pipeline    session.Pipeline
	connections atomic.Int64
	opened      atomic.Uint64 // sockets, ever

	mu     sync.Mutex
	bell   *bell
	rung   bool       // the bell has been rung, or is being answered
	behind bool       // a probe is waiting for that
	woken  [2][]*link // by Urgency

	// These are the loop's own.
	serving  []*link
	deferred bool // the pipeline waits for Proceed
}

func startLoop(pipeline session.Pipeline, logger *slog.Logger) (*loop, error) {
	lp := &loop{pipeline: pipeline}
	var err error
	lp.client, err = gnet.NewClient(lp, gnet.WithNumEventLoop(1), gnet.WithReadBufferCap(readBytes), gnet.WithLogger(gnetLogger{logger}))
	if err != nil {
		return nil, err
	}
	if err := lp.client.Start(); err != nil {
		return nil, err
	}
	if lp.bell, err = hangBell(lp.client); err != nil {
		return nil, errors.Join(err, lp.client.Stop())
	}
	return lp, nil
}

func (lp *loop) stop() {
	_ = lp.client.Stop() // reports only that it was stopped
	lp.mu.Lock()
	defer lp.mu.Unlock()
	lp.rung = true // for good, since the bell's descriptor may be reused
	lp.bell.close()
}

func (lp *loop) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	l, ok := socket.Context().(*link)
	if !ok {
		return nil, gnet.None
	}
	lp.connections.Add(1)
	lp.opened.Add(1)
	l.turn.Lock()
	l.socket = socket
	l.loop.Store(lp)
	l.turn.Unlock()
	l.clearWoken()
	return nil, lp.serve(l, nil)
}

func (lp *loop) OnTraffic(socket gnet.Conn) gnet.Action {
	input, _ := socket.Next(-1) // cannot fail when asked for everything
	if l, ok := socket.Context().(*link); ok {
		return lp.serve(l, input)
	}
	lp.answerBell()
	return gnet.None
}

func (lp *loop) OnClose(socket gnet.Conn, _ error) gnet.Action {
	switch l := socket.Context().(type) {
	case *bell:
		return gnet.None
	case *link: // not if it was parked
		l.turn.Lock()
		l.loop.Store(nil)
		l.turn.Unlock()
		l.end()
		l.socketClosed()
	}
	lp.connections.Add(-1)
	return gnet.None
}

// serve takes turns for l.
func (lp *loop) serve(l *link, input []byte) gnet.Action {
	l.turn.Lock()
	defer l.turn.Unlock()
	for turns := 1; ; turns++ {
		out, next := l.conn.Serve(input, true)
		if input = nil; l.conn.Deferred() && !lp.deferred {
			lp.deferred = true
			lp.ring()
		}
		sent, broken := 0, false
		if out.Len() > 0 {
			sent, broken = l.send(out.B)
		}
		if sent >= floodBytes {
			yieldCore()
		}
		switch done := sent == out.Len(); {
		case done && next == session.Read:
			out.Release()
			return gnet.None
		case done && next == session.Again && turns < maxTurnsInARow:
			out.Release()
		case broken, next == session.Close && (out.Len() == 0 || l.conn.Disconnected()):
			out.Release()
			l.loop.Store(nil) // nothing may be delivered behind output that was dropped
			return gnet.Close
		default:
			l.park(out, sent, next)
			return gnet.Close
		}
	}
}

func (lp *loop) note(l *link, urgency session.Urgency) {
	lp.mu.Lock()
	lp.woken[urgency] = append(lp.woken[urgency], l)
	lp.mu.Unlock()
}

func (lp *loop) ring() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	lp.ringLocked()
}

func (lp *loop) ringLocked() {
	if !lp.rung {
		lp.rung = true
		lp.bell.ring()
	}
}

func (lp *loop) anyWokenLocked() bool {
	return len(lp.woken[session.Prompt])+len(lp.woken[session.Leisurely]) > 0
}

func (lp *loop) flush() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if lp.anyWokenLocked() {
		lp.ringLocked()
	}
}

// takeFew moves the links that have replies into room, if they fit and the loop is not about to serve them.
func (lp *loop) takeFew(room []*link) (taken int) {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if woken := lp.woken[session.Prompt]; !lp.rung && len(woken) <= len(room) {
		taken = copy(room, woken)
		clear(woken)
		lp.woken[session.Prompt] = woken[:0]
	}
	return taken
}

// answerBell does what waited for the sockets that were ready before it.
func (lp *loop) answerBell() {
	if lp.deferred {
		lp.deferred = false
		lp.pipeline.Proceed()
	}
	lp.serveWoken(session.Prompt)
	lp.serveWoken(session.Leisurely)

	lp.mu.Lock()
	defer lp.mu.Unlock()
	lp.behind = false
	if lp.rung = false; lp.deferred || lp.anyWokenLocked() {
		lp.ringLocked()
	}
}

func (lp *loop) serveWoken(urgency session.Urgency) {
	lp.mu.Lock()
	woken := lp.woken[urgency]
	count := len(woken)
	if urgency == session.Leisurely {
		count = min(count, max(minEventTurns, count/eventTurnsDivisor))
	}
	lp.serving, lp.woken[urgency] = append(lp.serving[:0], woken[:count]...), slices.Delete(woken, 0, count)
	lp.mu.Unlock()
	for _, l := range lp.serving {
		if l.loop.Load() != lp {
			continue
		}
		l.woken[urgency].Store(false)
		if socket := l.socket; lp.serve(l, nil) == gnet.Close {
			_ = socket.EventLoop().Close(socket) // the descriptor is gone whatever it reports
		}
	}
	clear(lp.serving)
}

// probe reports whether the last probe has run, and if so sends another.
func (lp *loop) probe() bool {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if lp.behind {
		return false
	}
	if lp.connections.Load() > 0 {
		lp.behind = true
		lp.ringLocked()
	}
	return true
}
