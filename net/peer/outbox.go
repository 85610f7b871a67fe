package peer

import (
	"errors"
	"sync"
	"syscall"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// HighWaterBytes is the backlog above which a link will report that it has drained.
	HighWaterBytes = 256 << 10
	// chunkBytes is the unit of a backlog, which therefore grows without being copied.
	chunkBytes = 64 << 10
	// maxKeptBytes keeps one huge round from pinning its buffer for good.
	maxKeptBytes = 4 << 20
)

type chunk struct{ b []byte }

var chunks = sync.Pool{New: func() any { return &chunk{make([]byte, 0, chunkBytes)} }}

// An outbox holds what a link has yet to write. The sender's own goroutine writes whatever the socket takes
// at once, which saves a wake-up on every round. Only the rest goes to the link's writer.
//
// Nothing here bounds the backlog: the sender watches Buffered and closes a link that falls too far behind.
type outbox struct {
	work chan struct{} // wakes the writer

	mu        sync.Mutex
	socket    syscall.RawConn // nil until connected
	round     []byte          // sent and not yet flushed
	backlog   []*chunk        // flushed, and waiting for the writer
	flushed   int             // bytes in the backlog and in the writer's hands
	high      bool            // has been above HighWaterBytes since it was last empty
	drained   bool            // the writer is to tell the Handler
	discarded bool

	tryWrite func(fd uintptr) bool // writes round; made once, so that Flush does not allocate
	written  int                   // its result
}

func (o *outbox) init() {
	o.work = make(chan struct{}, 1)
	o.tryWrite = func(fd uintptr) bool {
		o.written, _ = syscall.Write(int(fd), o.round) // the writer meets any error that lasts
		return true
	}
}

// Send copies a packet into the link's buffer. Nothing leaves before Flush.
func (l *Link) Send(p *proto.Packet) {
	if o := l.lockOutbox(); o != nil {
		o.round = p.Append(o.round)
		o.unlockAfterSend()
	}
}

// SendRaw is Send for bytes that are already encoded.
func (l *Link) SendRaw(b []byte) {
	if o := l.lockOutbox(); o != nil {
		o.round = append(o.round, b...)
		o.unlockAfterSend()
	}
}

// lockOutbox returns nil, and holds no lock, if the link takes no more.
func (l *Link) lockOutbox() *outbox {
	l.out.mu.Lock()
	if l.out.discarded || l.ctx.Err() != nil {
		l.out.mu.Unlock()
		return nil
	}
	return &l.out
}

func (o *outbox) unlockAfterSend() {
	o.high = o.high || o.flushed+len(o.round) > HighWaterBytes
	o.mu.Unlock()
}

// Buffered returns the number of bytes sent that the socket has not taken yet.
func (l *Link) Buffered() int {
	l.out.mu.Lock()
	defer l.out.mu.Unlock()
	return l.out.flushed + len(l.out.round)
}

// Flush starts what was sent on its way. It never waits for the peer.
func (l *Link) Flush() {
	o := &l.out
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.round) == 0 {
		return
	}
	rest := o.round
	if o.socket != nil && o.flushed == 0 && o.socket.Write(o.tryWrite) == nil {
		rest = rest[max(o.written, 0):]
	}
	o.queueLocked(rest)
	if o.round = o.round[:0]; cap(o.round) > maxKeptBytes {
		o.round = nil
	}
	if o.noteDrainedLocked(); o.drained || len(rest) > 0 {
		wake(o.work)
	}
}

func (o *outbox) queueLocked(b []byte) {
	o.flushed += len(b)
	for len(b) > 0 {
		if len(o.backlog) == 0 || len(o.backlog[len(o.backlog)-1].b) == chunkBytes {
			o.backlog = append(o.backlog, chunks.Get().(*chunk))
		}
		last := o.backlog[len(o.backlog)-1]
		n := min(len(b), chunkBytes-len(last.b))
		last.b, b = append(last.b, b[:n]...), b[n:]
	}
}

func (o *outbox) noteDrainedLocked() {
	if o.high && o.flushed+len(o.round) == 0 {
		o.high, o.drained = false, true
	}
}

// next takes back the chunk that the writer has written, if any, and gives it the next.
func (o *outbox) next(written *chunk) (c *chunk, drained bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if written != nil {
		o.flushed -= len(written.b)
		written.b = written.b[:0]
		chunks.Put(written)
		o.noteDrainedLocked()
	}
	if len(o.backlog) > 0 {
		c, o.backlog[0], o.backlog = o.backlog[0], nil, o.backlog[1:]
	}
	drained, o.drained = o.drained, false
	return c, drained
}

// discard drops what is held, and whatever is sent from now on.
func (o *outbox) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.discarded, o.round, o.backlog, o.flushed = true, nil, nil, 0
}

// write is the link's writer.
func (l *Link) write() {
	defer l.out.discard()
	socket, err := l.conn.SyscallConn()
	l.out.mu.Lock()
	l.out.socket = socket
	l.out.mu.Unlock()
	for err == nil {
		select {
		case <-l.out.work:
			err = l.writeBacklog()
		case <-l.ctx.Done():
			l.Flush()
			_ = errors.Join(l.writeBacklog(), l.conn.CloseWrite()) // the link has its cause already
			return
		}
	}
	// The read fails too, but first delivers what the peer said before it went.
	pause(l.ctx, linger)
	l.cancel(err)
}

func (l *Link) writeBacklog() error {
	var c *chunk
	for {
		var drained bool
		if c, drained = l.out.next(c); drained && l.ctx.Err() == nil {
			l.n.handler.Drained(l)
		}
		if c == nil {
			return nil
		}
		if _, err := l.conn.Write(c.b); err != nil {
			return err
		}
	}
}
