// Lock takes a fair distributed lock, holds it for a while and releases it.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

var hold = flag.Duration("hold", 5*time.Second, "how long the work under the lock takes")

func main() {
	recipe.Main("lock", func(ctx context.Context, o recipe.Options) error {
		return withLock(ctx, o, work)
	})
}

// work stands for yours. Stop when ctx ends, and send the token with each write to what the lock guards.
func work(ctx context.Context, token int64) error {
	fmt.Println("acquired with token", token)
	defer fmt.Println("stopped work")
	return recipe.Sleep(ctx, *hold)
}

// withLock calls work at most once. Waiting survives any fault, but work that was interrupted is not started
// again, because only the caller knows whether that is safe. The end of the session releases the lock.
func withLock(ctx context.Context, o recipe.Options, work func(context.Context, int64) error) error {
	var outcome error // kept from Do and Keep, which would retry
	err := o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		ticket := s.Ticket(o.Path)
		return s.Do(func(ctx context.Context) error {
			if err := s.MakePaths(o.Path); err != nil {
				return err
			}
			return ticket.Hold(ctx, func(ctx context.Context, token int64) error {
				outcome = work(ctx, token)
				return nil
			})
		})
	})
	if outcome != nil {
		return fmt.Errorf("the work under the lock did not finish: %w", outcome)
	}
	return err
}
