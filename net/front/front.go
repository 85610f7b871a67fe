// Package front carries client connections: it accepts them, and moves bytes between their sockets
// and their session.Conn.
//
// A connection normally lives on a gnet event loop, which reads, takes a turn and writes without
// blocking. gnet cannot pause a socket and buffers without limit, so a connection that must wait, for
// its client to read or for the pipeline to catch up, is parked: it leaves the loop for a goroutine of
// its own, and comes back when it can read again. The kernel's buffers then hold the client back.
//
// Accepting is done here too, because gnet's own acceptor stops for good when descriptors run out.
package front

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/session"
)

const (
	handshakeTimeout = 10 * time.Second
	maxDeliveries    = 4
	// retryDelay is the pause after the system has refused a descriptor.
	retryDelay = 50 * time.Millisecond
)

// Options configure a Front.
type Options struct {
	Address   string
	Loops     int
	KeepAlive bool
	// MaxPerAddress and MaxTotal limit connections. Zero is no limit.
	MaxPerAddress, MaxTotal int
	// Logger must limit its own rate, since clients decide how much it is given.
	Logger *slog.Logger
}

// A Front is a listening client port.
type Front struct {
	opts     Options
	service  *session.Service
	listener *net.TCPListener
	loops    []*loop
	closing  atomic.Bool
	running  sync.WaitGroup // the acceptor, and each link until its socket is closed
	sockets  atomic.Int64

	// enrolMu bounds the descriptors that moving sockets onto loops needs for a moment.
	enrolMu sync.Mutex

	mu        sync.Mutex
	links     map[*link]struct{}
	byAddress map[netip.Addr]int
}

// Listen opens the port and starts the loops. Clients are served once Start is called.
func Listen(service *session.Service, opts Options) (*Front, error) {
	config := net.ListenConfig{KeepAlive: -1}
	if opts.KeepAlive {
		config.KeepAlive = 0
	}
	listener, err := config.Listen(context.Background(), "tcp", opts.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot open the client port: %w", err)
	}
	f := &Front{
		opts: opts, service: service, listener: listener.(*net.TCPListener),
		links: map[*link]struct{}{}, byAddress: map[netip.Addr]int{},
	}
	for range opts.Loops {
		lp, err := startLoop(service.Pipeline, opts.Logger)
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("cannot start an event loop: %w", err)
		}
		f.loops = append(f.loops, lp)
	}
	return f, nil
}

// Start begins accepting connections.
func (f *Front) Start() { f.running.Go(f.accept) }

// Addr returns the address being listened on.
func (f *Front) Addr() net.Addr { return f.listener.Addr() }

// Connections returns how many clients are connected.
func (f *Front) Connections() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.links)
}

// Flush gives a turn to every connection that was woken. Waking alone only takes note, so that a whole
// batch of replies costs one signal per loop and one write per connection.
func (f *Front) Flush() {
	for _, lp := range f.loops {
		lp.flush()
	}
}

// Deliver is Flush for a caller with time to spare. It writes a few replies itself rather than wake a
// loop for them, which takes longer than the writes.
func (f *Front) Deliver() {
	var room [maxDeliveries]*link
	left := room[:]
	for _, lp := range f.loops {
		taken := lp.takeFew(left)
		for _, l := range left[:taken] {
			l.deliver(lp)
		}
		left = left[taken:]
		lp.flush()
	}
}

// Responsive reports whether every loop has run since the last call. While one has not, its clients
// may have spoken without being heard.
func (f *Front) Responsive() bool {
	responsive := true
	for _, lp := range f.loops {
		responsive = lp.probe() && responsive
	}
	return responsive
}

// Close ends every connection, and returns when no session.Conn is in use any more.
func (f *Front) Close() {
	f.listener.Close()
	f.mu.Lock()
	f.closing.Store(true)
	for l := range f.links {
		l.conn.Disconnect()
	}
	f.mu.Unlock()
	f.Flush()
	f.running.Wait()
	for _, lp := range f.loops {
		lp.stop()
	}
}

func (f *Front) accept() {
	for {
		socket, err := f.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			f.opts.Logger.Warn("cannot accept connections for now; those already open are not affected", "cause", err)
			time.Sleep(retryDelay)
			continue
		}
		l := f.admit(socket.RemoteAddr().(*net.TCPAddr).AddrPort())
		if l == nil {
			socket.Close()
		} else if err := f.enrol(l, func() (net.Conn, error) { return socket, nil }); err != nil {
			f.opts.Logger.Warn("refusing a connection that cannot be given to an event loop", "client", l.remote, "cause", err)
			l.end()
			l.socketClosed()
		}
	}
}

// enrol moves a socket onto the loop with the fewest connections. It closes what open returns.
func (f *Front) enrol(l *link, open func() (net.Conn, error)) error {
	f.enrolMu.Lock()
	defer f.enrolMu.Unlock()
	socket, err := open()
	if err != nil {
		return err
	}
	best := f.loops[0]
	for _, lp := range f.loops {
		if lp.connections.Load() < best.connections.Load() {
			best = lp
		}
	}
	opened := best.opened.Load()
	if _, err = best.client.EnrollContext(socket, l); err == nil && best.opened.Load() == opened {
		err = errors.New("the system refused to poll the socket") // gnet closes it and reports nothing
	}
	return err
}
