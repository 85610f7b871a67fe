package replica

import "github.com/paddock-zk/paddock/proto"

// opMigration, from session 0, carries an operator's request to the leader. No client has that session.
const opMigration = proto.OpError

// AskMigration has the leader set or clear the migration flag. Nothing answers; the flag shows the result.
func (r *Replica) AskMigration(on bool) {
	switch {
	case r.mode == "":
		r.logger.Warn("the migration stays as it is, because this server is not serving")
	case r.leading == nil && r.node.WithZooKeeper():
		r.logger.Warn("the migration stays open, because the leader is a ZooKeeper server")
	default:
		frame, start := proto.BeginRequest(nil, 0, opMigration)
		r.node.Submit(0, nil, proto.EndFrame(proto.AppendBool(frame, on), start))
	}
}

func (r *Replica) prepareMigration(on bool) {
	switch {
	case !on && r.node.WithZooKeeper():
		r.logger.Warn("the migration stays open, because a ZooKeeper server is still a member")
	case !r.setMigrating(on):
	case on:
		r.logger.Warn("the migration is open again, so new sessions get ZooKeeper's guessable passwords")
	default:
		r.logger.Info("the migration has ended, so new sessions get random passwords")
	}
}

// Migrate implements quorum.Machine.
func (r *Replica) Migrate() {
	if r.setMigrating(true) {
		r.logger.Warn("a ZooKeeper server has joined, so new sessions get ZooKeeper's guessable passwords")
	}
}

func (r *Replica) setMigrating(on bool) (changed bool) {
	batch, zxid := r.node.Next()
	r.leading.preparer.SetMigrating(batch, zxid, r.now.WallMs, on)
	return batch.Last == zxid
}

// Migrating implements quorum.Machine.
func (r *Replica) Migrating() bool { return r.tree.Migrating() }
