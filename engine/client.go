package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/paddock-zk/paddock/proto"
)

// MaxUnreadEventBytes bounds the notifications held for one connection. Apply never waits for a
// client, so one that falls further behind must be disconnected. It is room for a transaction that
// deletes half a million watched nodes.
const MaxUnreadEventBytes = 64 << 20

// A Client is one connection as the tree sees it: credentials, watches, and a mailbox of events.
// Its methods, and Tree.Read for it, are called by one goroutine at a time.
//
// Events wait in the mailbox instead of going straight into the connection's output, so that Apply
// takes only this short lock and never waits for a reply being encoded.
type Client struct {
	tree    *Tree
	session proto.SessionID
	wake    func()
	who     atomic.Pointer[Credentials]
	hasMail atomic.Bool
	overrun atomic.Bool

	mu      sync.Mutex
	mail    *proto.Buffer
	letters int
	watches map[*watchPoint]*watch

	collected  int    // events collected since EventsCollected
	lastSerial uint64 // the writer's: the last event posted, so that overlapping watches give one
}

// NewClient registers a connection. The writer calls wake, which must not block, when there are
// events to collect or the client is overrun.
func (t *Tree) NewClient(session proto.SessionID, who *Credentials, wake func()) *Client {
	c := &Client{tree: t, session: session, wake: wake}
	c.who.Store(who)
	return c
}

// Credentials returns what the connection has proved.
func (c *Client) Credentials() *Credentials { return c.who.Load() }

// SetCredentials replaces them.
func (c *Client) SetCredentials(who *Credentials) { c.who.Store(who) }

// Overrun reports whether an event was dropped. The connection must then close without another reply.
func (c *Client) Overrun() bool { return c.overrun.Load() }

// HasEvents reports whether AppendEvents would append any.
func (c *Client) HasEvents() bool { return c.hasMail.Load() }

// AppendEvents empties the mailbox into dst. Call it before appending any reply (T2).
func (c *Client) AppendEvents(dst []byte) []byte {
	if !c.hasMail.Load() {
		return dst
	}
	c.mu.Lock()
	mail := c.mail
	c.collected += c.letters
	c.mail, c.letters = nil, 0
	c.hasMail.Store(false)
	c.mu.Unlock()
	dst = append(dst, mail.B...)
	mail.Release()
	return dst
}

// EventsCollected returns how many events were appended since it was last called.
func (c *Client) EventsCollected() int {
	n := c.collected
	c.collected = 0
	return n
}

func (c *Client) post(frame []byte) {
	c.mu.Lock()
	first := c.mail == nil
	if first {
		c.mail = proto.NewBuffer()
		c.hasMail.Store(true)
	}
	full := c.mail.Len() > MaxUnreadEventBytes
	if full {
		c.overrun.Store(true)
	} else {
		c.mail.B = append(c.mail.B, frame...)
		c.letters++
	}
	c.mu.Unlock()
	if first || full {
		c.wake()
	}
}

// Close removes the client's watches.
func (c *Client) Close() {
	c.mu.Lock()
	points := slices.Collect(maps.Keys(c.watches))
	c.mu.Unlock()
	for _, point := range points {
		kinds := watchOneShot | watchPersistent
		if point.table == &c.tree.recursive {
			kinds = watchRecursive
		}
		c.withWatchTables([]byte(point.path), kinds, func(wt *watchTable) {
			if point, w := wt.lookup(point.path, c, kinds); w != nil { // unless it has fired since
				point.clear(w, kinds)
			}
		})
	}
}
