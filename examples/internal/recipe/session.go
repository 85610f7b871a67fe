// Package recipe is what the examples share: a way to live with lost connections and expired sessions.
//
// The two need different answers. After a lost connection our nodes are still there, but we do not know
// whether the last request happened or what changed meanwhile. After an expiry they are gone. The stock
// client blurs the two by quietly opening another session, in which a retried request could act on a lock
// that is no longer ours. So a Session here is never replaced, and a recipe is two nested functions: the one
// given to Keep starts over after an expiry, and the one given to Do after a lost connection.
package recipe

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

// A Session is one ZooKeeper session, over any number of connections.
type Session struct {
	*zk.Conn
	ctx  context.Context
	end  context.CancelCauseFunc
	link atomic.Pointer[link]
}

// A link is one attempt at a connection.
type link struct {
	up   chan struct{} // closed when a server has accepted the session
	ctx  context.Context
	lose context.CancelCauseFunc
}

// Keep runs f in a session, and again in a new one whenever that expires, which also cancels f's context.
// When f returns, the session is closed and so its ephemeral nodes are deleted.
func (o Options) Keep(ctx context.Context, f func(context.Context, *Session) error) error {
	for {
		s := &Session{}
		s.ctx, s.end = context.WithCancelCause(ctx)
		s.link.Store(s.newLink())
		var err error
		// Unlike the event channel, the callback never drops an event.
		s.Conn, _, err = zk.Connect(strings.Split(o.Servers, ","), o.Timeout,
			zk.WithEventCallback(s.observe), zk.WithDialer(s.dial), zk.WithLogInfo(false))
		if err != nil {
			s.end(err)
			return fmt.Errorf("-zk %q: %w", o.Servers, err)
		}
		err = f(s.ctx, s)
		s.end(nil)
		s.Close()
		if !errors.Is(err, zk.ErrSessionExpired) {
			return err
		}
		log.Print("the session expired: starting over")
	}
}

// Do waits for a connection and runs f, and again from the top whenever f fails because the connection was
// lost. So f must cope with its last write having happened. Its context ends with the connection, which the
// client gives up after two thirds of the session timeout in silence: before the session can expire.
func (s *Session) Do(f func(context.Context) error) error {
	for s.ctx.Err() == nil {
		l := s.link.Load()
		select {
		case <-l.ctx.Done():
			continue
		case <-l.up:
		}
		// This server may not yet have applied a write that we sent to the last one.
		_, err := s.Sync("/")
		if err == nil {
			err = f(l.ctx)
		}
		if !connectionLost(err) {
			return err
		}
		<-l.ctx.Done()
	}
	return context.Cause(s.ctx)
}

func connectionLost(err error) bool {
	_, writeFailed := errors.AsType[*net.OpError](err)
	return writeFailed || errors.Is(err, zk.ErrConnectionClosed) || errors.Is(err, zk.ErrNoServer)
}

func (s *Session) newLink() *link {
	l := &link{up: make(chan struct{})}
	l.ctx, l.lose = context.WithCancelCause(s.ctx)
	return l
}

func (s *Session) observe(e zk.Event) {
	if e.Type != zk.EventSession {
		return
	}
	switch e.State {
	case zk.StateHasSession:
		close(s.link.Load().up)
	case zk.StateDisconnected:
		s.link.Swap(s.newLink()).lose(zk.ErrConnectionClosed)
	case zk.StateExpired:
		s.end(zk.ErrSessionExpired)
	}
}

// dial keeps the client from opening a second session.
func (s *Session) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	return net.DialTimeout(network, address, timeout)
}
