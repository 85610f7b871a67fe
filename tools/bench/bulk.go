package bench

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A pipeline writes a whole window before it reads. Either the requests or the replies of a window must
// therefore fit the socket's buffers, which at this size the small ones do.
const (
	windowRequests = 512
	windowBytes    = 1 << 20
)

// A pipeline sends many requests outside the measurement. After the first error it does nothing.
type pipeline struct {
	ctx    context.Context
	conn   *client.Conn
	queued []call
	bytes  int
	err    error
}

type call struct {
	xid   int32
	check func(client.Reply) error
}

func (p *pipeline) send(op proto.Op, body []byte, check func(client.Reply) error) {
	if p.err != nil {
		return
	}
	p.queued = append(p.queued, call{p.conn.Queue(op, body), check})
	if p.bytes += len(body); len(p.queued) == windowRequests || p.bytes >= windowBytes {
		_ = p.wait() // kept in p.err
	}
}

// wait checks the replies to all that was sent. It reads on after a failed check, so the session stays usable.
func (p *pipeline) wait() error {
	if p.err != nil {
		return p.err
	}
	if p.err = p.conn.Flush(); p.err != nil {
		return p.err
	}
	p.err = context.Cause(p.ctx)
	for _, c := range p.queued {
		reply, err := p.conn.Await(c.xid)
		if err != nil {
			p.err = err
			break
		}
		if p.err == nil {
			p.err = c.check(reply)
		}
	}
	p.queued, p.bytes = p.queued[:0], 0
	return p.err
}

func create(path, data []byte, mode proto.CreateMode) proto.Write {
	return proto.Write{Op: proto.OpCreate, Path: path, Data: data, ACL: proto.OpenACL, Mode: mode}
}

func remove(path []byte) proto.Write {
	return proto.Write{Op: proto.OpDelete, Path: path, Version: proto.AnyVersion}
}

// CreateAll creates a persistent node for each path and value, many at a time.
func CreateAll(ctx context.Context, c *client.Conn, nodes iter.Seq2[[]byte, []byte]) error {
	p := pipeline{ctx: ctx, conn: c}
	for path, data := range nodes {
		w, name := create(path, data, proto.ModePersistent), string(path)
		p.send(w.Op, w.Append(nil), func(r client.Reply) error {
			if r.Code != proto.OK {
				return fmt.Errorf("%s: %w", name, r.Code)
			}
			return nil
		})
		if p.err != nil {
			break
		}
	}
	err := p.wait()
	if client.Closed(err) {
		err = fmt.Errorf("%w: the server closed the connection, as it does when a value exceeds jute.maxbuffer", err)
	}
	if err != nil {
		return fmt.Errorf("create the nodes: %w", err)
	}
	return nil
}

// removeTree deletes root and all below it. After a failed run, the dropped sessions' last writes may still
// be on their way, so it can take more than one pass.
func removeTree(addr, root string) error {
	const passes = 5
	return withSession(addr, func(c *client.Conn) (err error) {
		for range passes {
			err = removeAll(c, root)
			if !errors.Is(err, proto.NotEmpty) {
				break
			}
		}
		return err
	})
}

func removeAll(c *client.Conn, root string) error {
	names, err := c.Children(root)
	if err != nil {
		return err
	}
	p := pipeline{ctx: context.Background(), conn: c}
	var directories []string
	for _, name := range names {
		w := remove([]byte(root + "/" + name))
		p.send(w.Op, w.Append(nil), func(r client.Reply) error {
			if r.Code == proto.NotEmpty {
				directories = append(directories, root+"/"+name)
			}
			return nil // any other child that stays shows when its parent is deleted
		})
	}
	if err := p.wait(); err != nil {
		return err
	}
	for _, directory := range directories {
		if err := removeAll(c, directory); err != nil {
			return err
		}
	}
	return c.Delete(root, proto.AnyVersion)
}
