// Queue hands items to workers, oldest first, and loses none when a worker dies.
//
// An item stays in the queue until its work is done. Meanwhile an ephemeral claim keeps other workers off it.
//
//	items/N      an item
//	claims/N     exists while a live worker has that item
//	idle/...     the line of workers that have none
//	receipts/ID  exists while a producer makes sure of a put
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

var takes = flag.Duration("takes", time.Second, "how long the work on an item takes")

func main() {
	recipe.Main("queue", func(ctx context.Context, o recipe.Options) error {
		switch {
		case flag.Arg(0) == "put" && flag.NArg() > 1:
			return put(ctx, o, flag.Args()[1:])
		case flag.Arg(0) == "work" && flag.NArg() == 1:
			return recipe.UnlessStopped(ctx, consume(ctx, o, work))
		}
		return errors.New("usage: queue [flags] put ITEM... | queue [flags] work")
	})
}

// work stands for yours. It must be safe to repeat: a worker can die after the work and before saying so.
func work(ctx context.Context, item []byte) error {
	fmt.Printf("working on %q\n", item)
	if err := recipe.Sleep(ctx, *takes); err != nil {
		return err
	}
	fmt.Printf("finished %q\n", item)
	return nil
}
