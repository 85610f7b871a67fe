package main

import (
	"context"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

type worker struct {
	*recipe.Session
	items, claims, idle string
}

// consume calls work for one item after another. If work fails, the session ends and frees the item.
func consume(ctx context.Context, o recipe.Options, work func(context.Context, []byte) error) error {
	return o.Keep(ctx, func(ctx context.Context, s *recipe.Session) error {
		w := worker{s, o.Path + "/items", o.Path + "/claims", o.Path + "/idle"}
		if err := s.Do(func(context.Context) error { return s.MakePaths(w.items, w.claims, w.idle) }); err != nil {
			return err
		}
		for {
			name, item, err := w.take()
			if err != nil {
				return err
			}
			if err := work(ctx, item); err != nil {
				return err
			}
			if err := w.finish(name); err != nil {
				return err
			}
		}
	})
}

// take claims the oldest free item. Only the first idle worker looks for one, so a put does not wake the herd.
func (w worker) take() (name string, item []byte, err error) {
	ticket := w.Ticket(w.idle)
	err = w.Do(func(ctx context.Context) error {
		if name != "" { // The reply to our claim was lost. If it took effect, nobody else will do this item.
			claimed, claim, err := w.Exists(w.claims + "/" + name)
			if err != nil || claimed && claim.EphemeralOwner == w.SessionID() {
				return err
			}
		}
		if err := ticket.AwaitTurn(ctx); err != nil {
			return err
		}
		if name, err = w.awaitFree(ctx); err != nil {
			return err
		}
		if item, _, err = w.Get(w.items + "/" + name); err != nil {
			return err
		}
		_, err := w.Multi(
			&zk.CreateRequest{Path: w.claims + "/" + name, Acl: recipe.Open, Flags: zk.FlagEphemeral},
			&zk.DeleteRequest{Path: ticket.Path, Version: -1})
		return err
	})
	return name, item, err
}

func (w worker) awaitFree(ctx context.Context) (string, error) {
	// A watch is renewed only once it has fired: the client keeps a channel for every call until then.
	var claimsChanged, itemsChanged <-chan zk.Event
	list := func(dir string, watch *<-chan zk.Event) (names []string, err error) {
		if *watch == nil {
			names, _, *watch, err = w.ChildrenW(dir)
		} else {
			names, _, err = w.Children(dir)
		}
		slices.Sort(names)
		return names, err
	}
	for {
		// Claims come first. In the other order, an item finished between the two reads would look free.
		claims, err := list(w.claims, &claimsChanged)
		if err != nil {
			return "", err
		}
		items, err := list(w.items, &itemsChanged)
		if err != nil {
			return "", err
		}
		for _, name := range items {
			if _, claimed := slices.BinarySearch(claims, name); !claimed {
				return name, nil
			}
		}
		select {
		case <-claimsChanged: // perhaps a worker died
			claimsChanged = nil
		case <-itemsChanged:
			itemsChanged = nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// finish removes an item with its claim. A worker whose session has expired cannot, so the claim is ours.
func (w worker) finish(name string) error {
	return w.Do(func(context.Context) error {
		_, err := w.Multi(
			&zk.DeleteRequest{Path: w.claims + "/" + name, Version: -1},
			&zk.DeleteRequest{Path: w.items + "/" + name, Version: -1})
		return recipe.Except(err, zk.ErrNoNode) // an earlier attempt took effect
	})
}
