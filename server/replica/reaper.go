package replica

import "time"

// reaper removes container and TTL nodes in rounds, at a bounded rate.
type reaper struct {
	sinceRound time.Duration
	paths      [][]byte      // the rest of this round
	earned     time.Duration // time not yet spent on removals
}

func (r *Replica) reap(elapsed time.Duration) {
	rp, preparer := &r.leading.reaper, r.leading.preparer
	spacing := max(time.Minute/time.Duration(r.opts.ReapPerMinute), 1)
	if rp.sinceRound += elapsed; rp.sinceRound >= r.opts.ReapInterval && len(rp.paths) == 0 {
		rp.paths = preparer.Reapable(r.now.WallMs, int(rp.sinceRound/spacing)+1)
		rp.sinceRound = 0
	}
	// The allowance is not saved up while there is nothing to remove.
	rp.earned = min(rp.earned+elapsed, max(elapsed, spacing)+spacing)
	for ; len(rp.paths) > 0 && rp.earned >= spacing; rp.paths, rp.earned = rp.paths[1:], rp.earned-spacing {
		batch, zxid := r.node.Next()
		preparer.Reap(batch, zxid, r.now.WallMs, rp.paths[0])
	}
}
