package subtree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A Record is all that is needed to make a node again.
type Record struct {
	Path        string // from the root of the subtree, which is "/"
	Data        []byte
	ACL         proto.ACL // nil if it was left out
	Mode        proto.CreateMode
	TTLMs       int64
	HasChildren bool
}

// A Source hands over records, parents first, until there are no more or emit fails.
type Source func(emit func(Record) error) error

// ErrMasked reports an ACL whose digests the server withholds. A copy of it would lock everyone out.
var ErrMasked = errors.New("the server hides its digests from a client without the admin permission")

// Read is the source of the nodes of a walk. A walk of the whole server leaves out /zookeeper.
func Read(ctx context.Context, s *client.Session, walk Walk, withACL bool) Source {
	return func(emit func(Record) error) error {
		var w window
		whole := s.ServerPath(walk.Root) == "/"
		vanished := "" // the latest node that went between its listing and its read
		err := walk.Run(ctx, s, func(node Node) error {
			if node.Err != nil || whole && Contains(reserved, node.Path) {
				return node.Err
			}
			finish := fetch(ctx, s, node, withACL)
			return w.add(int(node.Stat.DataLength), func() error {
				record, err := finish()
				switch {
				case vanished != "" && Contains(vanished, node.Path):
					return nil
				case errors.Is(err, proto.NoNode) && node.Depth > 0:
					vanished = node.Path
					return nil
				case err != nil:
					return err
				}
				record.Path = cmp.Or(node.Path[len(strings.TrimSuffix(walk.Root, "/")):], "/")
				return emit(record)
			})
		})
		if err != nil {
			return err
		}
		return w.drain()
	}
}

// fetch asks for a node's content, and returns the function that waits for it.
func fetch(ctx context.Context, s *client.Session, node Node, withACL bool) func() (Record, error) {
	data := s.Read(proto.OpGetData, node.Path, false)
	var acl *client.Call
	if withACL {
		acl = s.Ask(proto.OpGetACL, node.Path)
	}
	return func() (Record, error) {
		record := Record{HasChildren: len(node.Children) > 0}
		if node.Stat.EphemeralOwner != 0 {
			record.Mode = proto.ModeEphemeral
		}
		err := data.Decode(ctx, func(r *proto.Reader) { record.Data = r.Bytes() })
		if err != nil || !withACL {
			return record, err
		}
		if err := acl.Decode(ctx, func(r *proto.Reader) { record.ACL = r.ACL() }); err != nil {
			return record, err
		}
		for grant := range record.ACL.All {
			if string(grant.Scheme) == "digest" && bytes.HasSuffix(grant.ID, []byte(":x")) {
				return record, fmt.Errorf("cannot read the ACL of %s: %w", node.Path, ErrMasked)
			}
		}
		return record, nil
	}
}
