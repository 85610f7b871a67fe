package subtree

import (
	"cmp"
	"context"
	"errors"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

func (w *window) setACL(ctx context.Context, s *client.Session, path string, acl proto.ACL) error {
	call := s.Write(path, proto.Write{Op: proto.OpSetACL, ACL: acl, Version: proto.AnyVersion})
	return w.add(len(acl), func() error {
		if _, err := call.Wait(ctx); !errors.Is(err, proto.NoNode) {
			return err
		}
		return nil
	})
}

// SetACL gives root and all under it an ACL. A node is changed only after it has been listed, so the new ACL
// need not let the caller read.
func SetACL(ctx context.Context, s *client.Session, root string, acl proto.ACL, progress func(int)) error {
	var w window
	err := Whole(root).Run(ctx, s, func(node Node) error {
		if node.Err != nil {
			return node.Err
		}
		progress(1)
		return w.setACL(ctx, s, node.Path, acl)
	})
	return cmp.Or(err, w.drain())
}
