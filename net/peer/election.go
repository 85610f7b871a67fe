package peer

import (
	"bufio"
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// maxStrangers bounds the servers outside the membership that hold a connection or a dial. ZooKeeper
	// lets an observer join without being listed. Members never count against it.
	maxStrangers = 64
	// knockPatience is the wait for a dial-back. A second knock would cut the connection that the first brought.
	knockPatience = 500 * time.Millisecond
)

// An election keeps at most one connection to each server: the one dialled by the higher id. The lower id
// can only knock: it dials, sends its header and hangs up, and the higher id then dials back.
type election struct {
	*Network
	header []byte // ours

	mu          sync.Mutex
	contacts    map[int64]*contact
	strangers   int   // contacts that are not members
	anonymousID int64 // the last one given out
}

// A contact is what is under way with one server.
type contact struct {
	id      int64
	channel *channel        // nil without a connection
	dial    *dial           // nil unless one is under way
	down    <-chan struct{} // closed once the latest channel has been reported down
	number  uint64          // of the latest accepted connection
	users   int             // goroutines; at 0 the contact is forgotten
}

type dial struct{ cancel context.CancelFunc }

func newElection(n *Network, self proto.Member) *election {
	own := header{self.ID, endpoints(self, proto.Peer.Election)}
	return &election{Network: n, header: own.append(nil), contacts: map[int64]*contact{}}
}

// Notify sends m in place of any notification that is still waiting for that server. Without a connection it
// drops m and, if the server is a member, dials.
func (n *Network) Notify(to int64, m *proto.Notification) {
	e := n.election
	e.mu.Lock()
	defer e.mu.Unlock()
	switch c := e.contacts[to]; {
	case c != nil && c.channel != nil:
		c.channel.offer(m)
	case c != nil && c.dial != nil || to == n.opts.ID:
	case e.isMember(to):
		e.dialLocked(e.holdLocked(to), nil)
	}
}

func (e *election) isMember(id int64) bool {
	_, ok := e.opts.Membership.Member(id)
	return ok
}

// holdLocked returns the contact for id, which the caller must release, or nil if there is no room for it.
func (e *election) holdLocked(id int64) *contact {
	c := e.contacts[id]
	if c == nil {
		if !e.isMember(id) {
			if e.strangers == maxStrangers {
				return nil
			}
			e.strangers++
		}
		c = &contact{id: id}
		e.contacts[id] = c
	}
	c.users++
	return c
}

func (e *election) release(c *contact) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c.users--; c.users == 0 {
		delete(e.contacts, c.id)
		if !e.isMember(c.id) {
			e.strangers--
		}
	}
}

// dropLocked ends the contact's connection and its dial.
func (c *contact) dropLocked() {
	if c.channel != nil {
		c.channel.cancel()
	}
	if c.dial != nil {
		c.dial.cancel()
	}
	c.channel, c.dial = nil, nil
}

// dialLocked starts afresh with c, at the given addresses and then the configured ones. It takes over the
// caller's hold on c.
func (e *election) dialLocked(c *contact, first []proto.Endpoint) {
	c.dropLocked()
	ctx, cancel := context.WithCancel(e.ctx)
	d := &dial{cancel}
	c.dial = d
	member, _ := e.opts.Membership.Member(c.id)
	to := distinct(slices.Concat(first, endpoints(member, proto.Peer.Election)))
	e.spawn(func() {
		defer e.release(c)
		conn := e.introduce(ctx, c.id, to)
		cancel()
		var ch *channel
		e.mu.Lock()
		if c.dial == d {
			if c.dial = nil; conn != nil {
				ch = e.openLocked(c, conn)
			}
		}
		e.mu.Unlock()
		if ch != nil {
			e.serve(c, ch, bufio.NewReader(conn))
		} else if conn != nil {
			conn.Close()
		}
	})
}

// introduce dials and sends our header. It returns the connection if that is one to keep.
func (e *election) introduce(ctx context.Context, id int64, to []proto.Endpoint) *net.TCPConn {
	conn, err := e.connect(ctx, to)
	if err == nil {
		if err = ctx.Err(); err == nil {
			_, err = conn.Write(e.header) // in one piece, as ZooKeeper needs; an empty socket has room for it
		}
		if err == nil && id < e.opts.ID {
			return conn
		}
		conn.Close()
	}
	if err == nil {
		pause(ctx, knockPatience)
	} else if ctx.Err() == nil {
		e.opts.Logger.Warn("cannot reach a server's election port", "server", id, "error", err)
	}
	return nil
}

func (e *election) greet(conn *net.TCPConn, number uint64) (serve func(), err error) {
	r := bufio.NewReader(conn)
	h, err := readHeader(r)
	return func() {
		if h.id == e.opts.ID {
			e.opts.Logger.Error("another server claims this server's id: myid is duplicated, "+
				"or another server line leads to this server", "myid", h.id, "from", conn.RemoteAddr().String())
		} else if c, ch := e.answer(h, conn, number); ch != nil {
			defer e.release(c)
			e.serve(c, ch, r)
		}
	}, err
}

// answer applies the tie-break to an accepted connection. If it is one to keep, the caller holds the contact.
func (e *election) answer(h header, conn *net.TCPConn, number uint64) (*contact, *channel) {
	e.mu.Lock()
	defer e.mu.Unlock()
	isKnock := h.id < e.opts.ID
	if h.id == anonymousID {
		e.anonymousID--
		h.id = e.anonymousID
	}
	if c := e.contacts[h.id]; c != nil && c.number > number {
		return nil, nil // its dialler has given it up for a later one, whose header was read sooner
	}
	c := e.holdLocked(h.id)
	if c == nil {
		e.opts.Logger.Warn("refused a server that has no server line: too many such are connected",
			"server", h.id, "from", conn.RemoteAddr().String(), "limit", maxStrangers)
		return nil, nil
	}
	if c.number = number; isKnock {
		e.dialLocked(c, h.addresses)
		return nil, nil
	}
	return c, e.openLocked(c, conn)
}
