package subtree

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

const (
	// multiBytes keeps a batch of long paths far below any usual jute.maxbuffer.
	multiBytes = 128 << 10
	// deletePasses bounds the race with a client that keeps creating nodes.
	deletePasses = 10
)

// Delete removes root and all under it, and calls progress with each number of nodes that have gone.
//
// The first pass sends multis of up to batch deletes. One node that another client has touched fails its whole
// multi, so further passes take what is left one node at a time.
func Delete(ctx context.Context, s *client.Session, root string, batch int, progress func(int)) error {
	if Contains(s.ServerPath(root), reserved+"/quota") {
		return fmt.Errorf("%s holds the server's own nodes and cannot be deleted: name the subtrees to delete", root)
	}
	for pass := 1; ; pass++ {
		d := deletion{ctx: ctx, session: s, batch: batch, progress: progress}
		err := d.run(root)
		switch {
		case pass > 1 && errors.Is(err, proto.NoNode):
			return nil
		case err != nil || d.obstacle == nil:
			return err
		case batch == 1 && !errors.Is(d.obstacle, proto.NotEmpty), pass == deletePasses:
			return cmp.Or(d.unreadable, d.obstacle)
		}
		batch = 1
	}
}

// A deletion is one pass.
type deletion struct {
	ctx      context.Context
	session  *client.Session
	batch    int
	progress func(int)

	window     window
	steps      []proto.Write
	stepBytes  int
	obstacle   error // why a node is left; any other reason wins over NotEmpty, which it may have caused
	unreadable error // the first node that could not be listed and proved to have children
}

func (d *deletion) run(root string) error {
	var open []Node // the latest node and its ancestors, which go once the walk has left them
	leave := func(depth int) error {
		for ; len(open) > depth; open = open[:len(open)-1] {
			if err := d.delete(open[len(open)-1]); err != nil {
				return err
			}
		}
		return nil
	}
	err := Whole(root).Run(d.ctx, d.session, func(node Node) error {
		err := leave(node.Depth)
		open = append(open, node)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(leave(0), d.sendMulti(root), d.window.drain())
}

func (d *deletion) delete(node Node) error {
	w := proto.Write{Op: proto.OpDelete, Version: proto.AnyVersion}
	if d.batch > 1 {
		w.Path = []byte(d.session.ServerPath(node.Path))
		d.steps, d.stepBytes = append(d.steps, w), d.stepBytes+len(w.Path)+deleteStepBytes
		if len(d.steps) < d.batch && d.stepBytes < multiBytes {
			return nil
		}
		return d.sendMulti(node.Path)
	}
	call := d.session.Write(node.Path, w)
	return d.window.add(len(node.Path), func() error {
		_, err := call.Wait(d.ctx)
		switch {
		case err == nil:
			d.progress(1)
		case errors.Is(err, proto.NoNode):
		case errors.Is(err, proto.NotEmpty):
			d.obstacle, d.unreadable = cmp.Or(d.obstacle, err), cmp.Or(d.unreadable, node.Err)
		case errors.Is(err, proto.NoAuth):
			if d.obstacle == nil || errors.Is(d.obstacle, proto.NotEmpty) {
				d.obstacle = err
			}
		default:
			return err
		}
		return nil
	})
}

// deleteStepBytes is what a delete takes in a multi besides its path: a header, a length and a version.
const deleteStepBytes = 9 + 4 + 4

func (d *deletion) sendMulti(name string) error {
	count, bytes := len(d.steps), d.stepBytes
	if count == 0 {
		return nil
	}
	call := d.session.Send(proto.OpMulti, name, client.AppendMulti(nil, d.steps...))
	d.steps, d.stepBytes = d.steps[:0], 0
	return d.window.add(bytes, func() error {
		return call.Decode(d.ctx, func(r *proto.Reader) {
			if op, _ := r.Step(); op == proto.OpDelete {
				d.progress(count)
			} else {
				d.obstacle = proto.RuntimeInconsistency // the next pass finds the node and the reason
			}
		})
	})
}
