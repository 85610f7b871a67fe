package logdump

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/stored"
)

// A Filter lets through what meets all its conditions. A list is met by any of its items, or if it is empty.
type Filter struct {
	From, To stored.Point // both inclusive
	sessions []proto.SessionID
	subtrees []string
	kinds    []proto.Op
}

// AddSession takes ids with commas between them.
func (f *Filter) AddSession(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		id, err := stored.ParseID(strings.TrimSpace(item))
		if err != nil {
			return errors.New("expected a session id such as 0x100000a2b3c0001")
		}
		f.sessions = append(f.sessions, proto.SessionID(id))
	}
	return nil
}

// AddPath takes a node and all below it.
func (f *Filter) AddPath(text string) error {
	path, err := stored.NodePath(text)
	f.subtrees = append(f.subtrees, path)
	return err
}

// families are the kinds of line. The first of each also stands for the others.
var families = [][]proto.Op{
	{proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer, proto.OpCreateTTL},
	{proto.OpDelete, proto.OpDeleteContainer},
	{proto.OpSetData}, {proto.OpSetACL}, {proto.OpCheck}, {proto.OpMulti}, {proto.OpReconfig},
	{proto.OpCreateSession}, {proto.OpCloseSession}, {proto.OpError}, {opEpoch}, {opMigration},
}

// AddType takes names with commas between them.
func (f *Filter) AddType(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		var names []string
		before := len(f.kinds)
		for _, family := range families {
			names = append(names, kindName(family[0]))
			switch i := slices.IndexFunc(family, func(kind proto.Op) bool {
				return strings.EqualFold(kindName(kind), strings.TrimSpace(item))
			}); {
			case i == 0:
				f.kinds = append(f.kinds, family...)
			case i > 0:
				f.kinds = append(f.kinds, family[i])
			}
		}
		if len(f.kinds) == before {
			return fmt.Errorf("expected one of %s", strings.Join(names, ", "))
		}
	}
	return nil
}

func (f *Filter) passesTxn(h *proto.TxnHeader) bool {
	return !f.From.After(h) && !f.To.Before(h) && (f.sessions == nil || slices.Contains(f.sessions, h.Session))
}

func (f *Filter) passes(op *operation) bool {
	if f.kinds != nil && !slices.Contains(f.kinds, op.kind()) && (op.steps == 0 || !slices.Contains(f.kinds, proto.OpMulti)) {
		return false
	}
	return f.subtrees == nil || len(op.Path) > 0 &&
		slices.ContainsFunc(f.subtrees, func(top string) bool { return subtree.Contains(top, string(op.Path)) })
}
