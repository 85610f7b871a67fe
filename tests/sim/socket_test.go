package sim

import (
	"io"
	"slices"
	"syscall"
	"time"
)

const (
	dialTimeout     = 5 * time.Second
	greetingTimeout = 5 * time.Second
	retransmitTime  = 200 * ms
)

// A route is one direction between two hosts. Servers and clients are hosts.
type route struct{ from, to int64 }

// A condition counts the faults that block a route, and sums the delay of those that slow it.
type condition struct {
	cuts  int
	delay time.Duration
}

// harm changes a route's condition, and returns what undoes that.
func (w *world) harm(r route, by condition) (undo func()) {
	add := func(sign int) {
		c := w.routes[r]
		w.routes[r] = condition{c.cuts + sign*by.cuts, c.delay + time.Duration(sign)*by.delay}
	}
	add(1)
	return func() { add(-1) }
}

func (w *world) passable(from, to int64) bool {
	return w.routes[route{from, to}].cuts == 0 && (to >= firstClientHost || !w.server(to).off)
}

func (w *world) travelTime(from, to int64) time.Duration {
	return w.routes[route{from, to}].delay + w.latency/4 + w.upTo(w.latency*3/4)
}

// A socket is one end of a TCP connection. What it sends arrives in order, however late, or is lost
// together with all that follows.
type socket struct {
	w     *world
	host  int64
	owner *process // nil at a client
	peer  *socket  // nil until connected

	queue       []segment
	queuedBytes int
	pumping     bool
	heard       bool
	closed      bool
	vanished    bool // with its machine's power

	onData func([]byte)
	onEnd  func(error) // not called after close
}

// A segment without data is the end of the stream.
type segment struct {
	due  time.Duration
	data []byte
}

func (w *world) newSocket(host int64, owner *process) *socket {
	k := &socket{w: w, host: host, owner: owner}
	if owner != nil {
		owner.sockets = append(slices.DeleteFunc(owner.sockets, func(k *socket) bool { return k.closed }), k)
	}
	return k
}

// dial connects to a server, and gives its process the other end.
func (k *socket) dial(to *server, accept func(*process, *socket)) {
	w, deadline := k.w, k.w.now+dialTimeout
	var try func()
	try = func() {
		switch reachable := w.passable(k.host, to.id) && w.passable(to.id, k.host); {
		case k.closed:
		case !reachable && w.now < deadline:
			w.after(w.upTo(time.Second), try)
		case !reachable:
			k.abort(syscall.ETIMEDOUT)
		case to.process == nil:
			k.abort(syscall.ECONNREFUSED)
		default:
			k.peer = w.newSocket(to.id, to.process)
			k.peer.peer = k
			accept(to.process, k.peer)
			to.process.after(greetingTimeout, k.peer.endIfSilent)
			k.pumpAfter(w.travelTime(k.host, to.id))
		}
	}
	w.after(w.travelTime(k.host, to.id)+w.travelTime(to.id, k.host), try)
}

// endIfSilent is a listener giving up on a connection whose first bytes never came.
func (k *socket) endIfSilent() {
	if !k.heard {
		k.abort(syscall.ETIMEDOUT)
	}
}

// send keeps data. Often it travels with what was sent just before.
func (k *socket) send(data []byte) {
	if k.closed {
		return
	}
	s := segment{k.w.now, data}
	if n := len(k.queue); k.peer != nil && (n == 0 || k.queue[n-1].due <= k.w.now+k.w.latency/4 || k.w.oneIn(3)) {
		s.due += k.w.travelTime(k.host, k.peer.host)
	}
	k.queue, k.queuedBytes = append(k.queue, s), k.queuedBytes+len(data)
	k.pumpAfter(s.due - k.w.now)
}

func (k *socket) pumpAfter(delay time.Duration) {
	if !k.pumping && k.peer != nil {
		k.pumping = true
		k.w.after(delay, k.pump)
	}
}

func (k *socket) pump() {
	w, to := k.w, k.peer
	for len(k.queue) > 0 {
		s := k.queue[0]
		var wait time.Duration
		switch {
		case s.due > w.now:
			wait = s.due - w.now
		case !w.passable(k.host, to.host):
			if wait = retransmitTime/2 + w.upTo(retransmitTime); k.vanished {
				k.queue = nil
			}
		case !to.closed && to.owner != nil && w.now < to.owner.pausedUntil:
			wait = to.owner.pausedUntil - w.now + w.upTo(ms)
		}
		if wait > 0 {
			w.after(wait, k.pump)
			return
		}
		k.queue, k.queuedBytes = k.queue[1:], k.queuedBytes-len(s.data)
		switch {
		case to.vanished: // and its machine is back
			k.abort(syscall.ECONNRESET)
		case to.closed:
		case s.data == nil:
			to.abort(io.EOF)
		default:
			to.heard = true
			to.onData(s.data)
		}
	}
	k.pumping = false
}

// close ends the stream behind what was sent.
func (k *socket) close() {
	k.send(nil)
	k.closed = true
}

func (k *socket) vanish() { k.closed, k.vanished = true, true }

// abort drops what is unsent, and tells both ends.
func (k *socket) abort(cause error) {
	if k.closed {
		return
	}
	k.queue, k.queuedBytes = nil, 0
	k.close()
	if k.owner == nil {
		k.onEnd(cause)
	} else {
		k.owner.after(0, func() { k.onEnd(cause) })
	}
}
