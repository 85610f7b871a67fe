package recipe

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"
)

// A Ticket is a place in a line that is served in order of arrival: an ephemeral sequential node.
// Closing the session gives it up.
type Ticket struct {
	Path string // set by AwaitTurn

	s    *Session
	line string
	// prefix is random, so that we can recognise our node if the reply to its creation is lost. A second
	// node would wait for ever behind the first, and so would everyone else.
	prefix string
}

// Ticket prepares to join the line at a node that has no other children than tickets.
func (s *Session) Ticket(line string) *Ticket {
	return &Ticket{s: s, line: line, prefix: rand.Text() + "-"}
}

// AwaitTurn joins the line, unless the ticket is in it already, and waits until it is first.
func (t *Ticket) AwaitTurn(ctx context.Context) error {
	for {
		names, _, err := t.s.Children(t.line)
		if err != nil {
			return err
		}
		slices.SortFunc(names, func(a, b string) int { return strings.Compare(sequence(a), sequence(b)) })
		place := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, t.prefix) })
		switch place {
		case -1:
			_, err = t.s.Create(path.Join(t.line, t.prefix), nil, zk.FlagEphemeralSequential, Open)
		case 0:
			t.Path = path.Join(t.line, names[0])
			return nil
		default:
			// Each waits for the one before it, so a departure wakes one waiter and not the herd. That one
			// may have died without its turn, so we look at the line again.
			err = t.s.awaitRemoval(ctx, path.Join(t.line, names[place-1]))
		}
		if err != nil {
			return err
		}
	}
}

// Hold waits for the ticket's turn and calls work, whose context ends as soon as the turn is in doubt: when
// ctx, which must come from Do, ends, or someone deletes the node.
//
// A paused process notices neither, so work also gets a fencing token, larger than that of any earlier turn.
// It is the node's creation zxid: the sequence number would start again if the line were created anew.
func (t *Ticket) Hold(ctx context.Context, work func(ctx context.Context, token int64) error) error {
	if err := t.AwaitTurn(ctx); err != nil {
		return err
	}
	_, stat, err := t.s.Get(t.Path)
	if errors.Is(err, zk.ErrNoNode) {
		return ErrRevoked
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(node string) {
		err := t.s.awaitRemoval(ctx, node)
		if err == nil {
			err = ErrRevoked
		}
		cancel(err)
	}(t.Path)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return work(ctx, stat.Czxid)
}

// ErrRevoked says that another client deleted a ticket whose turn it was.
var ErrRevoked = errors.New("someone deleted our node")

func (s *Session) awaitRemoval(ctx context.Context, node string) error {
	for {
		// ExistsW would leave a watch behind for ever if the node had gone already.
		_, _, changed, err := s.GetW(node)
		if err != nil {
			return Except(err, zk.ErrNoNode)
		}
		select {
		case e := <-changed:
			if e.Type == zk.EventNodeDeleted {
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// sequence returns the ten digits that the server appended to a name.
func sequence(name string) string { return name[max(0, len(name)-10):] }
