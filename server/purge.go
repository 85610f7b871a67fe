package server

import (
	"context"
	"time"

	"github.com/paddock-zk/paddock/server/replica"
)

// purgePollInterval is how long zkCleanup.sh may wait before its request is seen.
const purgePollInterval = time.Second

// purgeWhenAsked serves zkCleanup.sh until ctx ends.
func (s *Server) purgeWhenAsked(ctx context.Context, r *replica.Replica) {
	every(ctx, purgePollInterval, func(now time.Time) {
		if err := r.PurgeIfAsked(now); err != nil {
			s.limited.Error("cannot purge old files, as zkCleanup.sh asked", "cause", err)
		}
	})
}
