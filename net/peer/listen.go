package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// retryPause separates attempts to bind a port, and to accept when that fails.
	retryPause = 250 * time.Millisecond
	// greetingTimeout bounds the wait for an election header or a first packet, which a peer sends at once.
	greetingTimeout = 5 * time.Second
	// maxUngreeted bounds a port's connections that are in that wait. The oldest makes room, so that
	// silent connections cannot keep a real peer out.
	maxUngreeted = 128
)

// A port is one of the two kinds of peer port, on all of this server's addresses.
type port struct {
	name     string
	endpoint func(proto.Peer) proto.Endpoint
	// greet reads a connection's introduction, and returns what serves the connection from then on.
	// Connections are numbered in the order in which they were accepted.
	greet func(conn *net.TCPConn, number uint64) (serve func(), err error)

	mu        sync.Mutex
	accepted  uint64
	ungreeted []*net.TCPConn // oldest first
}

func (n *Network) listen(self proto.Member) error {
	var start []func()
	for _, p := range []*port{
		{name: "quorum", endpoint: proto.Peer.Quorum, greet: n.greetLearner},
		{name: "election", endpoint: proto.Peer.Election, greet: n.election.greet},
	} {
		own := endpoints(self, p.endpoint)
		if n.opts.ListenOnAllIPs {
			for i := range own {
				own[i].Host = netip.IPv4Unspecified().String() // on which Go accepts IPv6 too
			}
		}
		for _, at := range distinct(own) {
			listeners, err := n.bind(at)
			if err != nil && !errors.Is(err, errNotHere) {
				return err
			}
			start = append(start, func() { n.keepListening(p, at, listeners, err) })
		}
	}
	// Only now, so that a Listen that fails has never called the Handler.
	for _, f := range start {
		n.spawn(f)
	}
	return nil
}

var errNotHere = errors.New("no address of this host")

// bind listens, until Close, on each address of this host that the endpoint's name has now.
func (n *Network) bind(at proto.Endpoint) (listeners []*net.TCPListener, err error) {
	ctx, cancel := context.WithTimeout(n.ctx, dialTimeout)
	defer cancel()
	addrs, absent := n.resolve(ctx, at)
	for _, addr := range addrs {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
		if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT) {
			absent = err
			continue
		}
		if err == nil {
			listeners = append(listeners, listener)
			continue
		}
		for _, listener := range listeners {
			listener.Close()
		}
		if errors.Is(err, syscall.EADDRINUSE) {
			err = fmt.Errorf("%w; if another server runs on this host, its myid may be a duplicate of this one", err)
		}
		return nil, fmt.Errorf("cannot listen as server.%d: %w", n.opts.ID, err)
	}
	if len(listeners) == 0 {
		return nil, fmt.Errorf("%s is %w: %w", at.Host, errNotHere, absent)
	}
	for _, listener := range listeners {
		n.running.Go(func() { // the caller is Listen or was spawned, so Close is not past its wait
			<-n.ctx.Done()
			listener.Close()
		})
	}
	return listeners, nil
}

// keepListening carries on from the outcome of a first bind.
func (n *Network) keepListening(p *port, at proto.Endpoint, listeners []*net.TCPListener, err error) {
	for err != nil && n.ctx.Err() == nil {
		n.opts.Logger.Warn("cannot listen on this server's own address yet; retrying. "+
			"Check that myid names this host's server line", "myid", n.opts.ID, "address", at.String(), "error", err)
		pause(n.ctx, retryPause)
		listeners, err = n.bind(at)
	}
	for _, listener := range listeners {
		n.opts.Logger.Info("listening on the "+p.name+" port", "address", listener.Addr().String())
		n.spawn(func() { n.accept(p, listener) })
	}
}

func (n *Network) accept(p *port, listener *net.TCPListener) {
	for {
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			n.opts.Logger.Warn("cannot accept on a peer port", "port", p.name, "error", err)
			pause(n.ctx, retryPause)
			continue
		}
		if number := p.enter(conn); !n.spawn(func() { n.admit(p, conn, number) }) {
			conn.Close()
		}
	}
}

func (n *Network) admit(p *port, conn *net.TCPConn, number uint64) {
	defer conn.Close()
	stop := context.AfterFunc(n.ctx, func() { conn.Close() })
	_ = conn.SetReadDeadline(time.Now().Add(greetingTimeout)) // fails only if closed, and then so does the read
	serve, err := p.greet(conn, number)
	stop()
	if !p.leave(conn) {
		err = fmt.Errorf("it said nothing while %d newer connections came", maxUngreeted)
	}
	switch {
	case n.ctx.Err() != nil || errors.Is(err, io.EOF): // a health check connects and hangs up
	case err != nil:
		n.opts.Logger.Warn("dropped a connection that did not open like a ZooKeeper peer",
			"port", p.name, "from", conn.RemoteAddr().String(), "error", err)
	default:
		_ = conn.SetReadDeadline(time.Time{})
		serve()
	}
}

func (p *port) enter(conn *net.TCPConn) (number uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.ungreeted) == maxUngreeted {
		p.ungreeted[0].Close()
		p.ungreeted = slices.Delete(p.ungreeted, 0, 1)
	}
	p.ungreeted = append(p.ungreeted, conn)
	p.accepted++
	return p.accepted
}

// leave reports false if the connection was closed to make room.
func (p *port) leave(conn *net.TCPConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.ungreeted, conn)
	if i >= 0 {
		p.ungreeted = slices.Delete(p.ungreeted, i, i+1)
	}
	return i >= 0
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
