package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

var (
	// ErrConnectionLost reports a request whose reply never came. It may or may not have taken effect.
	ErrConnectionLost = errors.New("the connection to the server was lost")
	// ErrNotConnected reports a request that was not sent, for want of a connection.
	ErrNotConnected = errors.New("not connected")
)

// A State is where a Session stands.
type State int

// The states. The last two are final.
const (
	Connecting State = iota
	Connected
	ConnectedReadOnly
	Expired
	Ended
)

// SessionOptions describe a Session.
type SessionOptions struct {
	// Servers is a connect string: "host[:port],host[:port][/chroot]".
	Servers string
	// Timeout is the session timeout to ask for.
	Timeout time.Duration
	// ReadOnly accepts a server that has lost its quorum.
	ReadOnly bool
	// Wait makes Open try until Timeout has passed, and not just once for each server.
	Wait bool
	// OnEvent and OnState, if set, are called one at a time and before any later reply is delivered, so they must
	// not wait for one. OnState learns of what happens between Open and Close.
	OnEvent func(Event)
	OnState func(State)
}

// A Session outlives its connections. When one fails, the requests on it fail too, since only their sender knows
// whether they are safe to repeat. The Session then resumes on the next server, and restores its credentials and
// watches ahead of any new request. It is safe for concurrent use.
type Session struct {
	*link
	root string
}

// A link is all of a Session but its chroot.
type link struct {
	options SessionOptions
	addrs   []string
	stop    context.CancelFunc
	wake    chan struct{} // tells the writer that out has grown

	// Open owns these, and then the goroutine that reads.
	next  int // index in addrs
	hello proto.ConnectRequest

	mu          sync.Mutex
	state       State
	changed     chan struct{} // closed and replaced with each change of state
	giveUp      time.Time     // while Connecting, when Ready stops waiting
	closing     bool
	out         []byte
	xid         int32
	pending     []*Call // in the order sent
	pendingAuth []*Call // apart, because their replies overtake the others
	credentials [][]byte
	watches     watches
}

// Open starts a session on the first server that answers. The caller must Close it.
func Open(ctx context.Context, o SessionOptions) (*Session, error) {
	addrs, root, err := parseConnectString(o.Servers)
	if err != nil {
		return nil, err
	}
	s := &Session{root: root, link: &link{
		options: o, addrs: addrs, wake: make(chan struct{}, 1), changed: make(chan struct{}), watches: watches{},
		hello: proto.ConnectRequest{
			TimeoutMs: int32(o.Timeout.Milliseconds()), Password: make([]byte, len(proto.Password{})),
			HasReadOnly: true, ReadOnly: o.ReadOnly,
		},
	}}
	deadline := time.Now().Add(o.Timeout)
	conn, err := s.dial(ctx, func() bool { return o.Wait && time.Now().Before(deadline) })
	if err != nil {
		return nil, err
	}
	s.adopt(conn)
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.run(ctx, conn)
	return s, nil
}

// Sibling opens another session with the same servers, chroot and credentials. It reports no events.
func (s *Session) Sibling(ctx context.Context) (*Session, error) {
	o := s.options
	o.OnEvent, o.OnState = nil, nil
	sibling, err := Open(ctx, o)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	credentials := slices.Clone(s.credentials)
	s.mu.Unlock()
	for _, body := range credentials {
		if _, err := sibling.Send(proto.OpAuth, "", body).Wait(ctx); err != nil {
			sibling.Close()
			return nil, err
		}
	}
	return sibling, nil
}

// State returns the present state.
func (s *Session) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Ready waits for a connection, but no longer than a session timeout from the loss of the last.
func (s *Session) Ready(ctx context.Context) error {
	for {
		s.mu.Lock()
		err, state, changed, giveUp := s.unusableLocked(), s.state, s.changed, s.giveUp
		s.mu.Unlock()
		if state != Connecting {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(giveUp)):
			return fmt.Errorf("%w: no server of %s answers", err, s.options.Servers)
		}
	}
}

func (s *Session) unusableLocked() error {
	switch s.state {
	case Connected, ConnectedReadOnly:
		return nil
	case Expired:
		return ErrExpired
	}
	return ErrNotConnected
}

func (s *Session) setStateLocked(state State) {
	s.state = state
	close(s.changed)
	s.changed = make(chan struct{})
}

// closePatience bounds Close on a server that has gone quiet, which will expire the session by itself.
const closePatience = 5 * time.Second

// Close ends the session, which deletes its ephemeral nodes. Without a connection it leaves the session to expire.
func (s *Session) Close() {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_, _ = s.Send(proto.OpCloseSession, "", nil).Wait(ctx)
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setStateLocked(Ended)
}
