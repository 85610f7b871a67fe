package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

// call sends requests to the servers in turn. It never waits for ZooKeeper: without it, the last list serves.
func call(ctx context.Context, o recipe.Options) error {
	var known atomic.Pointer[[]string]
	known.Store(new([]string))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		turn := 0
		for recipe.Sleep(ctx, *every) == nil {
			// A dead server stays listed until its session expires, so a failed request goes to the next.
			servers := *known.Load()
			for range servers {
				turn = (turn + 1) % len(servers)
				answer, err := ask(servers[turn])
				if err == nil {
					fmt.Printf("answer from %q\n", answer)
					break
				}
				log.Print(err)
			}
		}
	}()
	return follow(ctx, o, func(servers []string) {
		if !slices.Equal(servers, *known.Swap(&servers)) {
			fmt.Printf("servers: %q\n", servers)
		}
	})
}

// follow reports the registered addresses whenever they may have changed.
func follow(ctx context.Context, o recipe.Options, report func([]string)) error {
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		return s.Do(func(ctx context.Context) error {
			if err := s.MakePaths(o.Path); err != nil {
				return err
			}
			for {
				names, _, changed, err := s.ChildrenW(o.Path) // one request, so no change falls between read and watch
				if err != nil {
					return err
				}
				for i, name := range names {
					names[i], _, _ = strings.Cut(name, "@")
				}
				slices.Sort(names)
				report(slices.Compact(names)) // for a while, a restarted server has two nodes
				if err := recipe.Await(ctx, changed); err != nil {
					return err
				}
			}
		})
	})
}

var client = http.Client{Timeout: 2 * time.Second}

func ask(address string) ([]byte, error) {
	response, err := client.Get("http://" + address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(io.LimitReader(response.Body, 256))
}
