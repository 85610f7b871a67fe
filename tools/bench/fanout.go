package bench

import (
	"bytes"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// maxEventLag is how many of a writer's changes a watcher may be behind before the run fails. It bounds the
// send times that are kept for measuring the events' latency.
const maxEventLag = 1 << 16

// A fanout has each writer set its nodes in a fixed cycle, so that a watcher knows which event is next from
// each writer. That finds an event that is lost, repeated or out of order.
type fanout struct {
	*model
	writers  []writer
	watchers []watcher
}

// A cursor is a place in one writer's cycle.
type cursor struct {
	node  int32
	count int
}

type writer struct {
	cursor
	sent []time.Duration // by count % maxEventLag
}

type watcher struct {
	cursors []cursor // for each writer
	last    int      // the writer of the last event, and most likely of the next
}

func newFanout(m *model) script {
	f := &fanout{model: m, watchers: make([]watcher, m.Watchers)}
	for n := range int32(m.Sessions) {
		f.writers = append(f.writers, writer{cursor{node: n}, make([]time.Duration, maxEventLag)})
		for i := range f.watchers {
			f.watchers[i].cursors = append(f.watchers[i].cursors, cursor{node: n})
		}
	}
	return f
}

func (f *fanout) step(c *cursor) {
	c.count++
	if c.node += int32(f.Sessions); int(c.node) >= f.Nodes {
		c.node %= int32(f.Sessions)
	}
}

func (f *fanout) next(s *session) {
	w := &f.writers[s.index]
	to := f.advance(w.node)
	s.write(f.setData(to)).first = to
	w.sent[w.count%maxEventLag] = s.now
	f.step(&w.cursor)
}

func (f *fanout) check(_ *session, req *request, reply *reply) error {
	return f.checkWritten(reply, req.first)
}

// checkEvent checks a watcher's notification, and returns when the write behind it was sent.
func (f *fanout) checkEvent(s *session, reply *reply) (sent time.Duration, err error) {
	kind, path := reply.Event()
	if kind != proto.EventDataChanged {
		return 0, wrong("an event of type %d for %q, want only type %d", kind, path, proto.EventDataChanged)
	}
	w := &f.watchers[s.index-f.Sessions]
	for range f.writers {
		c, source := &w.cursors[w.last], &f.writers[w.last]
		if lag := source.count - c.count; lag > 0 && bytes.Equal(path, f.path(c.node)) {
			if lag > maxEventLag {
				return 0, wrong("the event for %q came %d writes late", path, lag)
			}
			sent = source.sent[c.count%maxEventLag]
			f.step(c)
			return sent, nil
		}
		w.last = (w.last + 1) % len(f.writers)
	}
	return 0, wrong("the event for %q is not the next one due", path)
}

// eachUndelivered reports the send time of each event that a watcher has yet to get.
func (f *fanout) eachUndelivered(report func(sent time.Duration)) {
	for _, w := range f.watchers {
		for i, c := range w.cursors {
			for count := c.count; count < f.writers[i].count; count++ {
				report(f.writers[i].sent[count%maxEventLag])
			}
		}
	}
}

// checkComplete holds once every write has been answered and every watcher has synced after that.
func (f *fanout) checkComplete() error {
	for i, w := range f.watchers {
		for j, c := range w.cursors {
			if missing := f.writers[j].count - c.count; missing != 0 {
				return wrong("watcher %d is missing %d events, from that for %s on", i+1, missing, f.path(c.node))
			}
		}
	}
	return nil
}
