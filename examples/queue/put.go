package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

// put adds each item once. After a lost reply it is no use to look for the item, which a worker may have
// finished already. So a receipt is created in the same transaction, and makes a second attempt fail. It is
// persistent because the doubt can outlast the session.
func put(ctx context.Context, o recipe.Options, items []string) error {
	receipt, stored := o.Path+"/receipts/"+rand.Text(), false
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		return s.Do(func(ctx context.Context) error {
			if err := s.MakePaths(o.Path+"/items", o.Path+"/receipts"); err != nil {
				return err
			}
			for ; len(items) > 0 && ctx.Err() == nil; items, stored = items[1:], false {
				if !stored {
					_, err := s.Multi(
						&zk.CreateRequest{Path: receipt, Acl: recipe.Open},
						&zk.CreateRequest{Path: o.Path + "/items/", Data: []byte(items[0]), Acl: recipe.Open, Flags: zk.FlagSequence})
					if recipe.Except(err, zk.ErrNodeExists) != nil {
						return err
					}
					stored = true
					fmt.Printf("put %q\n", items[0])
				}
				if err := s.Delete(receipt, -1); recipe.Except(err, zk.ErrNoNode) != nil {
					return err
				}
			}
			return context.Cause(ctx)
		})
	})
}
