package engine

import (
	"encoding/binary"

	"github.com/paddock-zk/paddock/proto"
)

// ZooKeeper logs no session password: every server derives it from the session's id. While ZooKeeper
// servers may share the history, sessions must do the same, and the migration flag says so.
//
// The flag changes by a transaction that ZooKeeper applies as a no-op: an error of session 0, with a
// trailer of one byte. A session logged without a password, and a tree from a Builder, also set it.
const migrationBodyBytes = 4 + 1

// Migrating reports whether the migration flag is set. Only the writer may call it.
func (t *Tree) Migrating() bool { return t.migrating }

// applyMigration is the effect of a transaction that records a failure.
func (t *Tree) applyMigration(txn proto.Txn) {
	if on, ok := MigrationChange(txn); ok {
		t.migrating = on
	}
}

// Migration returns the flag, and the number of open sessions that ZooKeeper could not resume. Any
// goroutine may call it.
func (t *Tree) Migration() (migrating bool, randomPasswords int) {
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	return t.migrating, t.randomPasswords
}

// SetMigrating adds to batch the transaction that sets or clears the migration flag. It adds nothing if
// the flag is so already, or about to be.
func (p *Preparer) SetMigrating(batch *proto.Batch, zxid proto.Zxid, nowMs int64, on bool) {
	if p.migrating() == on {
		return
	}
	p.begin(proto.TxnHeader{Zxid: zxid, TimeMs: nowMs})
	p.migration = flagChange{zxid, on}
	p.emit(batch, proto.OpError, func(dst []byte) []byte {
		return proto.AppendBool(proto.AppendInt32(dst, proto.SystemError), on)
	})
}

type flagChange struct {
	zxid proto.Zxid
	on   bool
}

func (p *Preparer) migrating() bool {
	if p.migration.zxid > p.tree.Zxid() {
		return p.migration.on
	}
	return p.tree.migrating
}

// MigrationChange returns the value that a transaction gives the flag, if it is one that does.
func MigrationChange(txn proto.Txn) (on, ok bool) {
	h, body := txn.Header(), txn.Body()
	if h.Op != proto.OpError || h.Session != 0 || len(body) != migrationBodyBytes {
		return false, false
	}
	return body[migrationBodyBytes-1] != 0, true
}

// FitsZooKeeper reports whether a ZooKeeper server would accept the session's password.
func (s Session) FitsZooKeeper(id proto.SessionID) bool { return s.Password == derivedPassword(id) }

// derivedPassword returns the password that ZooKeeper gives a session: the first bytes of the linear
// congruential generator that java.util.Random specifies. Anyone who knows the id can compute it.
func derivedPassword(id proto.SessionID) (password proto.Password) {
	const salt, multiplier, increment = 0xb3415c00, 0x5deece66d, 11
	state := uint64(id) ^ salt ^ multiplier // only the low 48 bits reach the output
	for i := 0; i < len(password); i += 4 {
		state = state*multiplier + increment
		binary.LittleEndian.PutUint32(password[i:], uint32(state>>16))
	}
	return password
}
