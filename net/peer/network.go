// Package peer carries notifications and packets between the servers of an ensemble, on ZooKeeper's
// two ports and in its formats. It decides nothing.
//
// One goroutine runs the protocol, and must never wait for a peer. So no method but Network.Close blocks:
// whatever can hang, be it a name, a dial or a full socket, has a goroutine of its own and holds up
// only that connection. Neither port is authenticated, so a connection costs little until it has
// introduced itself, and every kind of connection is bounded in number.
//
// Lock order: election.mu, then Network.mu, because a dial is recorded and started in one step. No lock is
// held while the Handler is called.
package peer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/paddock-zk/paddock/proto"
)

// A Handler is told what happens. It is called from many goroutines.
type Handler interface {
	// Notification comes between an ElectionLink that is up and the next that is down. The sender may be
	// no member. An observer that withholds its id gets a negative one.
	Notification(from int64, n proto.Notification)
	// ElectionLink alternates between up and down for each id. Nothing is sent on a new connection
	// until Notify is called again.
	ElectionLink(id int64, up bool)
	// Packets hands over all that have arrived, in order. The link reads no more until it returns.
	// An accepted link is first seen here.
	Packets(link *Link, packets []proto.Packet)
	// Snapshot stands for a PacketSnap on a dialled link. It must read the snapshot and its signature
	// from r. An error closes the link.
	Snapshot(link *Link, zxid proto.Zxid, r *bufio.Reader) error
	// Drained reports that Buffered has fallen to 0 after being above HighWaterBytes.
	Drained(link *Link)
	// Closed is the last call for every link that Dial returned or Packets showed. If this side closed the
	// link, the cause is net.ErrClosed.
	Closed(link *Link, cause error)
}

// Options describe this server and its ensemble.
type Options struct {
	ID             int64
	Membership     *proto.Membership
	ListenOnAllIPs bool
	MaxPacketBytes int          // for a packet's data, and again for its identities
	Logger         *slog.Logger // must limit the rate of each message, since strangers can cause them
	// Resolve looks up a host name. If it is nil, the system does.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
}

// A Network is a server's two peer ports and all its connections to other servers.
type Network struct {
	opts     Options
	handler  Handler
	election *election
	learners atomic.Int32 // accepted links that have sent their first packet

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	mu      sync.Mutex // orders spawn and Close
	running sync.WaitGroup
}

// Listen opens the ports on this server's own line. An address that does not resolve yet, or is not
// this host's, is logged and tried again until Close.
func Listen(opts Options, h Handler) (*Network, error) {
	self, ok := opts.Membership.Member(opts.ID)
	if !ok {
		return nil, fmt.Errorf("myid is %d, but there is no line server.%[1]d", opts.ID)
	}
	if opts.Resolve == nil {
		opts.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	n := &Network{opts: opts, handler: h}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.election = newElection(n, self)
	if err := n.listen(self); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Close closes the ports and every connection, and waits until no call to the Handler is running.
func (n *Network) Close() {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.running.Wait()
}

// spawn runs f in a goroutine that Close waits for, unless Close has begun.
func (n *Network) spawn(f func()) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.running.Go(f)
	return true
}

// closeWith closes c when ctx ends, or else when the result is called.
func closeWith(ctx context.Context, c io.Closer) func() {
	stop := context.AfterFunc(ctx, func() { c.Close() })
	return func() {
		stop()
		c.Close()
	}
}

// wake leaves a token in a channel of capacity 1.
func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
