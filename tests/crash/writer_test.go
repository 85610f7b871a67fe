package crash

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

var errLost = errors.New("an acknowledged write is lost, or a request took effect in part")

// A writer pipelines random requests, and remembers what the server may have made of them.
type writer struct {
	root   string
	rand   *rand.Rand
	window int
	serial int

	conn     *client.Conn // of the latest session
	acked    state
	lastMark string // of the latest answered request that had one
	inFlight []step
}

// A load is several writers at once.
type load struct {
	writers []*writer
	answers atomic.Int64
}

func newLoad(seed uint64, writers, window int) *load {
	l := new(load)
	for i := range writers {
		l.writers = append(l.writers, &writer{
			root: fmt.Sprint("/w", i), rand: rand.New(rand.NewPCG(seed, uint64(i))), window: window,
			acked: state{nodes: map[string]node{}},
		})
	}
	return l
}

// run has each writer send about this many requests. The server's going away ends it without an error.
func (l *load) run(addr string, requests int) error {
	errs := make([]error, len(l.writers))
	var running sync.WaitGroup
	for i, w := range l.writers {
		running.Go(func() {
			var err error
			for start := w.serial; err == nil && w.serial-start < requests; {
				err = w.burst(addr, &l.answers)
			}
			if !client.Closed(err) && !errors.Is(err, client.ErrRefused) && !errors.Is(err, syscall.ECONNREFUSED) {
				errs[i] = err
			}
			w.drop()
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func (w *writer) drop() {
	if w.conn != nil {
		w.conn.Drop()
	}
}

func (w *writer) burst(addr string, answers *atomic.Int64) error {
	if w.acked.session == 0 {
		conn, err := client.Dial(addr)
		if err != nil {
			return err
		}
		w.drop()
		w.conn, w.acked.session = conn, conn.Granted.Session
	}
	var xids []int32
	for planned, count := w.acked, 1+w.rand.IntN(w.window); len(xids) < count && planned.session != 0; {
		w.serial++
		st := nextStep(w.rand, w.root, planned, fmt.Sprintf("<%s#%d>", w.root, w.serial))
		w.inFlight, xids, planned = append(w.inFlight, st), append(xids, w.conn.Queue(st.op, st.body)), st.after
	}
	if err := w.conn.Flush(); err != nil {
		return err
	}
	for _, xid := range xids {
		reply, err := w.conn.Await(xid)
		if err != nil {
			return err
		}
		st, body := w.inFlight[0], proto.NewReader(reply.Body)
		if op, _ := body.Step(); reply.Code != proto.OK || st.op == proto.OpMulti && op == proto.OpError {
			return fmt.Errorf("%s: a valid %v failed: %w %x", w.root, st.op, reply.Code, reply.Body)
		}
		if w.acked, w.inFlight = st.after, w.inFlight[1:]; st.mark != "" {
			w.lastMark = st.mark
		}
		answers.Add(1)
	}
	return nil
}

// verify checks a restarted server against all that the writers were told, and reconnects them.
func (l *load) verify(addr string) error {
	reader, err := client.Dial(addr)
	if err != nil {
		return err
	}
	defer reader.Drop()
	for _, w := range l.writers {
		if err := w.verify(addr, reader); err != nil {
			return fmt.Errorf("%s: %w", w.root, err)
		}
	}
	return reader.Close()
}

func (w *writer) verify(addr string, reader *client.Conn) (err error) {
	var found state
	if found.nodes, err = readNodes(reader, w.root); err != nil {
		return err
	}
	if w.conn != nil {
		switch resumed, err := w.conn.Resume(addr); {
		case errors.Is(err, client.ErrRefused):
			return fmt.Errorf("%w: the server is behind zxid %v, which it has shown", errLost, w.conn.LastZxid)
		case errors.Is(err, client.ErrExpired):
		case err != nil:
			return err
		case resumed.Granted.Password != w.conn.Granted.Password:
			return fmt.Errorf("%w: session %v has another password", errLost, resumed.Granted.Session)
		default:
			w.conn, found.session = resumed, resumed.Granted.Session
		}
	}
	if !found.equal(w.acked) && !slices.ContainsFunc(w.inFlight, func(st step) bool { return found.equal(st.after) }) {
		return fmt.Errorf("%w: with %d requests in flight\nfound    %.20v\nanswered %.20v",
			errLost, len(w.inFlight), found, w.acked)
	}
	w.acked, w.inFlight = found, nil
	return nil
}
