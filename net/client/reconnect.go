package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// dialPatience lets a host that drops packets be reported in seconds, after two retransmissions.
	dialPatience = 4 * time.Second
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
)

// dial tries each server in turn, round after round while again says so. The error is that of the last round.
func (s *Session) dial(ctx context.Context, again func() bool) (*Conn, error) {
	share := time.Duration(s.hello.TimeoutMs) * time.Millisecond / time.Duration(len(s.addrs))
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		var failures []error
		for range s.addrs {
			conn, err := connect(ctx, s.addrs[s.next], s.hello, min(share, dialPatience), share)
			s.next = (s.next + 1) % len(s.addrs)
			if err == nil || errors.Is(err, ErrExpired) {
				return conn, err
			}
			failures = append(failures, err)
		}
		if !again() {
			return nil, errors.Join(failures...)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// adopt makes conn the session's connection.
func (s *Session) adopt(conn *Conn) {
	s.hello.TimeoutMs = conn.Granted.TimeoutMs
	conn.Patience = s.timeout() * 2 / 3 // leaves a third for reaching another server
	state := ConnectedReadOnly
	if !conn.Granted.ReadOnly { // a session made without a quorum cannot be resumed
		state, s.hello.Session, s.hello.Password = Connected, conn.Granted.Session, conn.Granted.Password[:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return
	}
	for _, body := range s.credentials {
		s.queueLocked(&Call{op: proto.OpAuth, body: body, done: make(chan struct{})})
	}
	for op, body := range s.watches.restore(s.hello.LastZxidSeen) {
		s.queueLocked(&Call{op: op, body: body, done: make(chan struct{})})
	}
	s.setStateLocked(state)
}

func (s *Session) timeout() time.Duration { return time.Duration(s.hello.TimeoutMs) * time.Millisecond }

// run serves one connection after another. Only a server can say that the session has expired: one that has
// been down gives every session a full timeout again.
func (s *Session) run(ctx context.Context, conn *Conn) {
	for {
		s.serve(ctx, conn)
		if !s.lose(Connecting) {
			return
		}
		var err error
		if conn, err = s.dial(ctx, func() bool { return true }); err != nil {
			s.lose(Expired)
			return
		}
		s.adopt(conn)
		s.announce()
	}
}

// lose fails the calls in flight and enters a state. It returns false if the session is closing instead.
func (s *Session) lose(state State) bool {
	s.mu.Lock()
	for _, call := range slices.Concat(s.pending, s.pendingAuth) {
		call.finish(nil, ErrConnectionLost)
	}
	s.pending, s.pendingAuth, s.out, s.giveUp = nil, nil, nil, time.Now().Add(s.timeout())
	if s.closing {
		state = Ended
	}
	s.setStateLocked(state)
	s.mu.Unlock()
	s.announce()
	return state != Ended
}

func (s *Session) announce() {
	if state := s.State(); state != Ended && s.options.OnState != nil {
		s.options.OnState(state)
	}
}

// serve reads from conn until it fails, while another goroutine writes.
func (s *Session) serve(ctx context.Context, conn *Conn) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, conn.Drop)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer cancel()
	writer.Go(func() {
		defer cancel()
		s.write(ctx, conn)
	})
	for {
		reply, err := conn.Next()
		if err != nil || !s.receive(reply) {
			return
		}
	}
}

// write sends all that has queued with one system call, and pings.
func (s *Session) write(ctx context.Context, conn *Conn) {
	ping := time.NewTicker(conn.Patience / 3)
	defer ping.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ping.C:
			conn.Queue(proto.OpPing, nil)
		case <-s.wake:
			s.mu.Lock()
			s.out, conn.out = conn.out, s.out
			s.mu.Unlock()
		}
		if conn.Flush() != nil {
			return
		}
	}
}

// receive acts on one frame. It returns false if the server has broken the protocol.
func (s *Session) receive(reply Reply) bool {
	switch reply.Xid {
	case proto.XidPing:
		s.hello.LastZxidSeen = max(s.hello.LastZxidSeen, reply.Zxid)
		return true
	case proto.XidEvent:
		event, err := reply.Event()
		if err != nil {
			return false
		}
		s.mu.Lock()
		s.watches.fired(event)
		s.mu.Unlock()
		if event.Path = s.ClientPath(event.Path); s.options.OnEvent != nil {
			s.options.OnEvent(event)
		}
		return true
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	queue := &s.pending
	if reply.Xid == proto.XidAuth {
		queue = &s.pendingAuth
	}
	if len(*queue) == 0 || (*queue)[0].xid != reply.Xid {
		return false
	}
	call := (*queue)[0]
	(*queue)[0], *queue = nil, (*queue)[1:]
	switch call.op {
	case proto.OpAuth:
		if reply.Code == proto.OK {
			s.rememberLocked(call.body)
		}
	case proto.OpSetWatches, proto.OpSetWatches2:
		// This zxid does not count as seen: the events of the next batch may still be to come.
	default:
		s.hello.LastZxidSeen = max(s.hello.LastZxidSeen, reply.Zxid)
		s.watches.answered(call.op, call.body, reply.Code)
	}
	if reply.Code != proto.OK {
		call.finish(nil, reply.Code)
	} else {
		call.finish(reply.Body, nil)
	}
	// The server is about to hang up, so no further request should be entrusted to this connection.
	if reply.Code == proto.AuthFailed || reply.Code == proto.SessionExpired {
		s.giveUp = time.Now().Add(s.timeout())
		s.setStateLocked(Connecting)
		return false
	}
	return true
}

func (s *Session) rememberLocked(credential []byte) {
	if !slices.ContainsFunc(s.credentials, func(known []byte) bool { return slices.Equal(known, credential) }) {
		s.credentials = append(s.credentials, credential)
	}
}
