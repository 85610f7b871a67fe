package front

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/session"
)

// maxTurnsInARow is how long one connection may keep a loop before it is parked to finish elsewhere.
const maxTurnsInARow = 4

// A loop is one gnet event loop. Each has a gnet.Client of its own, so that its handlers know it.
type loop struct {
	gnet.BuiltinEventEngine
	client      *gnet.Client
	connections atomic.Int64
	opened      atomic.Uint64 // sockets, ever
	behind      atomic.Bool   // a probe is waiting to run

	mu        sync.Mutex
	events    gnet.EventLoop // known from its first connection on
	woken     []*link
	scheduled bool // Run is queued or running

	serving []*link // Run's own
}

func startLoop(logger *slog.Logger) (*loop, error) {
	lp := new(loop)
	var err error
	if lp.client, err = gnet.NewClient(lp, gnet.WithNumEventLoop(1), gnet.WithLogger(gnetLogger{logger})); err != nil {
		return nil, err
	}
	return lp, lp.client.Start()
}

func (lp *loop) stop() {
	lp.mu.Lock()
	lp.events = nil // its descriptors are about to be closed, and their numbers reused
	lp.mu.Unlock()
	_ = lp.client.Stop() // reports only that it was stopped
}

func (lp *loop) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	lp.mu.Lock()
	lp.events = socket.EventLoop()
	lp.mu.Unlock()
	lp.connections.Add(1)
	lp.opened.Add(1)
	l := socket.Context().(*link)
	l.socket = socket
	l.loop.Store(lp)
	l.woken.Store(false)
	return nil, lp.serve(l, nil)
}

func (lp *loop) OnTraffic(socket gnet.Conn) gnet.Action {
	input, _ := socket.Next(-1) // cannot fail when asked for everything
	return lp.serve(socket.Context().(*link), input)
}

func (lp *loop) OnClose(socket gnet.Conn, _ error) gnet.Action {
	lp.connections.Add(-1)
	if l, ok := socket.Context().(*link); ok { // not if it was parked
		l.loop.Store(nil)
		l.end()
		l.socketClosed()
	}
	return gnet.None
}

// serve takes turns for l. It writes to the descriptor itself, so that gnet's buffer stays empty.
func (lp *loop) serve(l *link, input []byte) gnet.Action {
	for turns := 1; ; turns++ {
		out, next := l.conn.Serve(input, true)
		input = nil
		sent := 0
		if out.Len() > 0 {
			n, err := unix.Write(l.socket.Fd(), out.B)
			if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
				out.Release()
				return gnet.Close
			}
			sent = max(n, 0)
		}
		switch done := sent == out.Len(); {
		case done && next == session.Read:
			out.Release()
			return gnet.None
		case done && next == session.Again && turns < maxTurnsInARow:
			out.Release()
		case next == session.Close && (out.Len() == 0 || l.conn.Disconnected()):
			out.Release()
			return gnet.Close
		default:
			l.park(out, sent, next)
			return gnet.Close
		}
	}
}

func (lp *loop) note(l *link) {
	lp.mu.Lock()
	lp.woken = append(lp.woken, l)
	lp.mu.Unlock()
}

func (lp *loop) flush() {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if len(lp.woken) > 0 && !lp.scheduled {
		lp.scheduled = true
		lp.executeLocked(lp)
	}
}

func (lp *loop) executeLocked(task gnet.Runnable) {
	if lp.events != nil {
		_ = lp.events.Execute(context.Background(), task) // fails only once the loop has stopped
	}
}

// Run serves the links that were woken.
func (lp *loop) Run(context.Context) error {
	lp.mu.Lock()
	lp.serving, lp.woken = lp.woken, lp.serving[:0]
	lp.mu.Unlock()
	for _, l := range lp.serving {
		if l.loop.Load() != lp {
			continue
		}
		l.woken.Store(false)
		if socket := l.socket; lp.serve(l, nil) == gnet.Close {
			_ = socket.EventLoop().Close(socket) // the descriptor is gone whatever it reports
		}
	}
	clear(lp.serving)

	lp.mu.Lock()
	defer lp.mu.Unlock()
	if lp.scheduled = len(lp.woken) > 0; lp.scheduled {
		// gnet runs tasks until there are none, and only then polls. Queued from here, a steady
		// stream of replies would keep it from ever reading.
		go func() {
			lp.mu.Lock()
			defer lp.mu.Unlock()
			lp.executeLocked(lp)
		}()
	}
	return nil
}

// probe reports whether the last probe has run, and if so sends another.
func (lp *loop) probe() bool {
	lp.mu.Lock()
	defer lp.mu.Unlock()
	if lp.behind.Load() {
		return false
	}
	if lp.connections.Load() > 0 {
		lp.behind.Store(true)
		lp.executeLocked(gnet.RunnableFunc(func(context.Context) error {
			lp.behind.Store(false)
			return nil
		}))
	}
	return true
}
