package front

import (
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/session"
)

// A link joins a socket to its session.Conn, wherever the socket currently lives.
//
// Whoever takes the link over stores loop, clears woken, and then takes a turn. A wake before the
// clearing is served by that turn, and one after it finds the new home, so none is lost.
type link struct {
	front     *Front
	conn      *session.Conn
	remote    netip.AddrPort
	handshake *time.Timer

	loop  atomic.Pointer[loop] // nil while parked
	woken [2]atomic.Bool       // by Urgency
	nudge chan struct{}        // wakes the parked goroutine

	// turn is held from making output to writing it, and to move the link off a loop. It lets the writer
	// deliver replies beside the loop.
	turn   sync.Mutex
	socket gnet.Conn // the loop's
}

func (l *link) wake(urgency session.Urgency) {
	if woken := &l.woken[urgency]; woken.Load() || woken.Swap(true) {
		return
	}
	if lp := l.loop.Load(); lp != nil {
		lp.note(l, urgency)
		return
	}
	select {
	case l.nudge <- struct{}{}:
	default:
	}
}

func (l *link) isWoken() bool {
	return l.woken[session.Prompt].Load() || l.woken[session.Leisurely].Load()
}

func (l *link) clearWoken() {
	l.woken[session.Prompt].Store(false)
	l.woken[session.Leisurely].Store(false)
}

// send writes what the loop's socket takes at once. It goes to the descriptor itself, so that gnet's
// buffer stays empty.
func (l *link) send(data []byte) (sent int, broken bool) {
	n, err := unix.Write(l.socket.Fd(), data)
	return max(n, 0), err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
}

// deliver sends the replies of a link that was woken on lp, from any goroutine. It leaves all else,
// failures too, to the loop.
func (l *link) deliver(lp *loop) {
	if !l.turn.TryLock() {
		lp.note(l, session.Prompt)
		return
	}
	defer l.turn.Unlock()
	if l.loop.Load() != lp {
		return
	}
	l.woken[session.Prompt].Store(false)
	if !l.conn.Deliver(func(data []byte) int {
		sent, _ := l.send(data)
		return sent
	}) {
		l.wake(session.Prompt)
	}
}

func (l *link) checkHandshake() {
	if l.conn.Timeout() == 0 {
		l.front.opts.Logger.Warn("closing a connection that sent no handshake in time",
			"client", l.remote, "limit", handshakeTimeout)
		l.conn.Disconnect()
		l.front.Flush()
	}
}

// end releases the session.Conn and the client's place. The socket may stay open a little longer.
func (l *link) end() {
	l.handshake.Stop()
	l.conn.Close()
	l.front.dismiss(l)
}

func (l *link) socketClosed() {
	l.front.sockets.Add(-1)
	l.front.running.Done()
}
