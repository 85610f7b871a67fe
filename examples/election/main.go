// Election stands for leader until it is stopped. The candidate that has stood longest leads.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

func main() {
	recipe.Main("election", func(ctx context.Context, o recipe.Options) error {
		return recipe.UnlessStopped(ctx, campaign(ctx, o, lead))
	})
}

// lead stands for the leader's duties. Stop when ctx ends, and send the term with each order, so that the
// receivers can refuse those of an earlier leader.
func lead(ctx context.Context, term int64) error {
	fmt.Println("leading in term", term)
	<-ctx.Done()
	fmt.Println("stepped down:", context.Cause(ctx))
	return context.Cause(ctx)
}

// campaign calls lead whenever we are known to be first. A leader steps down when its connection is lost: to
// wait for the expiry would be too late, because that news comes only on reconnecting, when another has long
// been leading. If the session survives, it leads again in the same term. If not, it goes to the back.
func campaign(ctx context.Context, o recipe.Options, lead func(context.Context, int64) error) error {
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		ticket := s.Ticket(o.Path)
		return s.Do(func(ctx context.Context) error {
			for {
				if err := s.MakePaths(o.Path); err != nil {
					return err
				}
				if err := ticket.Hold(ctx, lead); !errors.Is(err, recipe.ErrRevoked) {
					return err
				}
			}
		})
	})
}
