package server

import (
	"context"
	"log/slog"
	"testing"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/server/replica"
)

func TestAServerThatIsReadySaysThatItServes(t *testing.T) {
	for range 100 {
		cfg, logger := config.Default("/data"), slog.New(slog.DiscardHandler)
		s, err := Listen(cfg, 1, logger)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var mode string
		s.writer.ready = func() {
			mode = s.writer.lastStatus().Mode
			cancel()
		}
		if err := s.Serve(ctx, twin.New(1), StoreOptions(cfg, logger)); err != nil || mode != "standalone" {
			t.Fatalf("mode %q: %v", mode, err)
		}
	}
}

func TestAnEventLoopIsNotGivenALongClose(t *testing.T) {
	for _, long := range []bool{false, true} {
		var in intake
		in.init()
		in.finish(replica.Status{CloseMayBeLong: long})
		in.enqueue(0, func() {})
		if in.claim() == long {
			t.Errorf("a close may be long: %t; the caller runs the round: %[1]t", long)
		}
	}
}
