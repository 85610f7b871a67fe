package server

import (
	"context"
	"time"

	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/store"
)

// requestPollInterval is how long a script may wait before its request is seen.
const requestPollInterval = time.Second

// serveScripts serves the requests that scripts leave in dataDir, until ctx ends.
func (s *Server) serveScripts(ctx context.Context, r *replica.Replica, data *store.Store) {
	every(ctx, requestPollInterval, func(now time.Time) {
		for _, on := range []bool{false, true} {
			if asked, err := data.TakeMigrationRequest(on); err != nil {
				s.limited.Error("cannot take a request of zkServer.sh", "cause", err)
			} else if asked {
				s.writer.post(func() { r.AskMigration(on) })
			}
		}
		if err := r.PurgeIfAsked(now); err != nil {
			s.limited.Error("cannot purge old files, as zkCleanup.sh asked", "cause", err)
		}
	})
}
