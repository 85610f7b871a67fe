// Registry runs a small HTTP server that announces itself, or a client that spreads requests over all of them.
package main

import (
	"context"
	"errors"
	"flag"
	"time"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

var (
	listen = flag.String("listen", "127.0.0.1:0", "for serve: an `address` that clients can reach")
	every  = flag.Duration("every", time.Second, "for call: the pause between requests")
)

func main() {
	recipe.Main("registry", func(ctx context.Context, o recipe.Options) error {
		switch {
		case flag.Arg(0) == "serve" && flag.NArg() == 1:
			return recipe.UnlessStopped(ctx, serve(ctx, o))
		case flag.Arg(0) == "call" && flag.NArg() == 1:
			return recipe.UnlessStopped(ctx, call(ctx, o))
		}
		return errors.New("usage: registry [flags] serve | registry [flags] call")
	})
}
