package logdump

import (
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// An operation is one line of output: a transaction, a step of a multi, or a node that went with its session.
type operation struct {
	proto.TxnHeader // its Op is the whole transaction's
	proto.Change
	step, steps int // of a multi, from 1
	timeoutMs   int32
	note        string
}

// Two kinds of line stand for errors of no session, by which Paddock marks its log.
const (
	opEpoch proto.Op = -100 - iota
	opMigration
)

func (op *operation) kind() proto.Op { return op.Change.Op }

func kindName(kind proto.Op) string {
	switch kind {
	case opEpoch:
		return "epoch"
	case opMigration:
		return "migration"
	}
	return kind.String()
}

// An expander splits transactions into operations.
type expander struct {
	changes []proto.Change
	op      operation
}

// expand passes on operations that are valid during the call.
func (e *expander) expand(txn proto.Txn, emit func(*operation) error) (err error) {
	op := &e.op
	*op = operation{TxnHeader: txn.Header()}
	if e.changes, err = txn.AppendChanges(e.changes[:0]); err != nil {
		return fmt.Errorf("transaction %v: %w", op.Zxid, err)
	}
	// The steps of a failed multi had no effect, and must not look as if they had.
	if failure := slices.IndexFunc(e.changes, isFailure); failure >= 0 {
		op.fail(txn, failure, e.changes)
		return emit(op)
	}
	body := proto.NewReader(txn.Body())
	switch op.Change.Op = op.TxnHeader.Op; op.TxnHeader.Op {
	case proto.OpCreateSession:
		op.timeoutMs = body.Int32() // the password that may follow is never shown
		return emit(op)
	case proto.OpCloseSession:
		err = emit(op)
		for path := range body.Strings().All {
			if op.Change = (proto.Change{Op: proto.OpDelete, Path: path}); err == nil {
				err = emit(op)
			}
		}
		return err
	case proto.OpMulti:
		if op.steps = len(e.changes); op.steps == 0 {
			return emit(op)
		}
	}
	for i := 0; i < len(e.changes) && err == nil; i++ {
		op.Change, op.step = e.changes[i], min(i+1, op.steps)
		err = emit(op)
	}
	return err
}

func isFailure(c proto.Change) bool { return c.Op == proto.OpError }

func (op *operation) fail(txn proto.Txn, failure int, changes []proto.Change) {
	op.Change = changes[failure]
	switch on, isMigration := engine.MigrationChange(txn); {
	case op.TxnHeader.Op == proto.OpMulti:
		op.step, op.steps = failure+1, len(changes)
	case isMigration && on:
		op.Change.Op, op.note = opMigration, "open"
	case isMigration:
		op.Change.Op, op.note = opMigration, "closed"
	case op.Session == 0 && op.Code == proto.SystemError:
		op.Change.Op = opEpoch
	}
}

func (op *operation) wentWithSession() bool {
	return op.TxnHeader.Op == proto.OpCloseSession && op.kind() == proto.OpDelete
}

func (op *operation) hasData() bool {
	return op.kind().IsCreate() || op.kind() == proto.OpSetData || op.kind() == proto.OpReconfig
}

func (op *operation) hasVersion() bool {
	return op.kind() == proto.OpSetData || op.kind() == proto.OpSetACL || op.kind() == proto.OpCheck
}
