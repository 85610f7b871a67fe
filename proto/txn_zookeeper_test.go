package proto

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

const hexDigest = " 00000002 0000000051c6d660"

func multiOf(ops ...Op) Txn {
	body := AppendInt32(nil, int32(len(ops)))
	for _, op := range ops {
		body = (&Change{Op: op, Path: slashA, ACL: OpenACL}).AppendStep(body)
	}
	return makeTxn(1, OpMulti, body)
}

func TestAppendForZooKeeper(t *testing.T) {
	create2 := makeTxn(1, OpCreate2, unhex(t, goldenChanges[1].body))
	for _, c := range []struct{ txn, want Txn }{
		{makeTxn(1, OpCreateSession, []byte("time0123456789abcdef")), makeTxn(1, OpCreateSession, []byte("time"))},
		{makeTxn(1, OpError, []byte("code and more")), makeTxn(1, OpError, []byte("code"))},
		{multiOf(OpCreate2, OpCheck, OpCreate2, OpCreateTTL), multiOf(OpCreate, OpCheck, OpCreate, OpCreateTTL)},
		{create2, create2},
	} {
		original := slices.Clone(c.txn)
		if got := c.txn.AppendForZooKeeper([]byte("x")); string(got) != "x"+string(c.want) {
			t.Errorf("%x became %x", c.txn, got)
		}
		if !bytes.Equal(c.txn, original) {
			t.Errorf("%x was changed in place", original)
		}
	}
}

func TestTxnFromZooKeeperDropsTheDigest(t *testing.T) {
	txns := []Txn{
		multiOf(OpCreate, OpCheck), makeTxn(1, OpCreateSession, []byte("time")),
		makeTxn(1, OpCloseSession, AppendStrings(nil, []string{"/abc"})), // as long as a digest
	}
	for _, g := range goldenChanges {
		if g.change.Op != OpCheck {
			txns = append(txns, makeTxn(1, g.change.Op, unhex(t, g.body)))
		}
	}
	for _, want := range txns {
		for _, tail := range []string{"", hexDigest} {
			if got, err := TxnFromZooKeeper(slices.Concat(want, unhex(t, tail))); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%x%s became %x, %v", want, tail, got, err)
			}
		}
		for _, bad := range []Txn{want[:len(want)-1], append(want, 0), want[:TxnHeaderBytes-1]} {
			if _, err := TxnFromZooKeeper(bad); !errors.Is(err, ErrMalformed) {
				t.Errorf("%x: %v", bad, err)
			}
		}
	}
}

func TestCloseSessionWithoutABodyGetsAList(t *testing.T) {
	for _, body := range []string{"", hexDigest} {
		got, err := TxnFromZooKeeper(makeTxn(1, OpCloseSession, unhex(t, body)))
		if err != nil || !bytes.Equal(got, makeTxn(1, OpCloseSession, make([]byte, 4))) {
			t.Errorf("%q became %x, %v", body, got, err)
		}
	}
}

func TestTxnFromZooKeeperRefusesOtherTypes(t *testing.T) {
	for _, txn := range []Txn{
		makeTxn(1, OpCheck, unhex(t, hexPath+"00000007")), makeTxn(1, OpGetData, nil), multiOf(OpMulti),
	} {
		if _, err := TxnFromZooKeeper(txn); !errors.Is(err, ErrMalformed) {
			t.Errorf("%x: %v", txn, err)
		}
	}
}

func FuzzTxnFromZooKeeper(f *testing.F) {
	f.Add([]byte(multiOf(OpCreate2, OpSetData, OpError)))
	f.Add([]byte(makeTxn(1, OpCloseSession, unhex(f, hexDigest))))
	f.Fuzz(func(t *testing.T, data []byte) {
		txn, err := TxnFromZooKeeper(data)
		if err != nil {
			return
		}
		if _, err := txn.AppendChanges(nil); err != nil {
			t.Errorf("%x passed, but cannot be applied: %v", txn, err)
		}
		if again, err := TxnFromZooKeeper(txn.AppendForZooKeeper(nil)); err != nil || len(again) != len(txn) {
			t.Errorf("%x came back as %x, %v", txn, again, err)
		}
	})
}
