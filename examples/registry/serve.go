package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

// serve listens before it registers, and leaves the registry before it stops listening.
func serve(ctx context.Context, o recipe.Options) error {
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, address) }),
		ReadHeaderTimeout: 5 * time.Second,
	}
	ctx, fail := context.WithCancelCause(ctx)
	go func() { fail(server.Serve(listener)) }()
	err = register(ctx, o, address)
	if err := server.Shutdown(context.Background()); err != nil {
		return err
	}
	return err
}

// register keeps a node named ADDRESS@SESSION. With the address alone, a server that restarts would find
// its predecessor's node, take it for its own, and vanish when that expired.
func register(ctx context.Context, o recipe.Options, address string) error {
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		return s.Do(func(ctx context.Context) error {
			if err := s.MakePaths(o.Path); err != nil {
				return err
			}
			node := fmt.Sprintf("%s/%s@%x", o.Path, address, uint64(s.SessionID()))
			if _, err := s.Create(node, nil, zk.FlagEphemeral, recipe.Open); recipe.Except(err, zk.ErrNodeExists) != nil {
				return err
			}
			fmt.Println("registered", address)
			<-ctx.Done()
			return context.Cause(ctx)
		})
	})
}
