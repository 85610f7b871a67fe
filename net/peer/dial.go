package peer

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// dialTimeout covers the lookup and the connection, and is ZooKeeper's too.
	dialTimeout = 5 * time.Second
	// headStart is how long an address has to itself before the next is tried as well.
	headStart = 200 * time.Millisecond
)

var errNoAddress = errors.New("no address is known")

func endpoints(m proto.Member, pick func(proto.Peer) proto.Endpoint) (out []proto.Endpoint) {
	for _, p := range m.Peers {
		out = append(out, pick(p))
	}
	return out
}

// distinct keeps the first of equal items, of which there are few.
func distinct[T comparable](items []T) (out []T) {
	for _, item := range items {
		if !slices.Contains(out, item) {
			out = append(out, item)
		}
	}
	return out
}

// resolve remembers nothing, because a server that restarts may come back at another address.
func (n *Network) resolve(ctx context.Context, at proto.Endpoint) (out []netip.AddrPort, err error) {
	literal, err := netip.ParseAddr(at.Host)
	addrs := []netip.Addr{literal}
	if err != nil {
		if addrs, err = n.opts.Resolve(ctx, at.Host); err != nil {
			return nil, err
		}
	}
	for _, addr := range addrs {
		out = append(out, netip.AddrPortFrom(addr.Unmap(), at.Port))
	}
	return distinct(out), nil
}

// connect returns a connection to whichever endpoint answers first.
func (n *Network) connect(ctx context.Context, to []proto.Endpoint) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return race(ctx, to, func(ctx context.Context, at proto.Endpoint) (*net.TCPConn, error) {
		addrs, err := n.resolve(ctx, at)
		if err != nil {
			return nil, err
		}
		return race(ctx, addrs, func(ctx context.Context, addr netip.AddrPort) (*net.TCPConn, error) {
			return new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, addr)
		})
	})
}

// race dials the targets in order, each when the one before has failed or has had its head start. It
// returns the first connection made, once the other dials have ended.
func race[T any](ctx context.Context, targets []T, dial func(context.Context, T) (*net.TCPConn, error)) (
	winner *net.TCPConn, err error,
) {
	type outcome struct {
		conn *net.TCPConn
		err  error
	}
	if len(targets) == 0 {
		return nil, errNoAddress
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	for open := 0; open > 0 || len(targets) > 0; {
		var startNext <-chan time.Time
		if len(targets) > 0 {
			go func(target T) {
				conn, err := dial(ctx, target)
				outcomes <- outcome{conn, err}
			}(targets[0])
			open, targets, startNext = open+1, targets[1:], time.After(headStart)
		}
		select {
		case <-startNext:
		case o := <-outcomes:
			switch open--; {
			case o.err != nil:
				err = errors.Join(err, o.err)
			case winner != nil:
				o.conn.Close()
			default:
				winner, targets = o.conn, nil
				cancel()
			}
		}
	}
	if winner != nil {
		return winner, nil
	}
	return nil, err
}
