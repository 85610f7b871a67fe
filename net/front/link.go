package front

import (
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"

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

	loop   atomic.Pointer[loop] // nil while parked
	woken  atomic.Bool
	nudge  chan struct{} // wakes the parked goroutine
	socket gnet.Conn     // the loop's
}

func (l *link) wake() {
	if l.woken.Load() || l.woken.Swap(true) {
		return
	}
	if lp := l.loop.Load(); lp != nil {
		lp.note(l)
		return
	}
	select {
	case l.nudge <- struct{}{}:
	default:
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
