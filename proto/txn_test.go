package proto

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
)

const (
	hexPath = " 00000002 2f61 "
	hexData = " 00000001 78 "
	hexACL  = " 00000001 0000001f 00000005 776f726c64 " + anyone + " "
)

var slashA, dataX = []byte("/a"), []byte("x")

// goldenChanges spells out ZooKeeper's encoding of each type of transaction body.
var goldenChanges = []struct {
	op     int32
	body   string
	change Change
}{
	{1, hexPath + "ffffffff" + hexACL + "01 00000007",
		Change{Op: OpCreate, Path: slashA, ACL: OpenACL, Ephemeral: true, Version: 7}},
	{15, hexPath + hexData + hexACL + "00 00000007",
		Change{Op: OpCreate2, Path: slashA, Data: dataX, ACL: OpenACL, Version: 7}},
	{19, hexPath + "00000000" + hexACL + "00000007",
		Change{Op: OpCreateContainer, Path: slashA, Data: []byte{}, ACL: OpenACL, Version: 7}},
	{21, hexPath + hexData + hexACL + "00000007 0000000000000009",
		Change{Op: OpCreateTTL, Path: slashA, Data: dataX, ACL: OpenACL, Version: 7, TTLMs: 9}},
	{2, hexPath, Change{Op: OpDelete, Path: slashA}},
	{20, hexPath, Change{Op: OpDeleteContainer, Path: slashA}},
	{5, hexPath + hexData + "00000007", Change{Op: OpSetData, Path: slashA, Data: dataX, Version: 7}},
	{16, hexPath + hexData + "ffffffff", Change{Op: OpReconfig, Path: slashA, Data: dataX, Version: -1}},
	{7, hexPath + hexACL + "00000007", Change{Op: OpSetACL, Path: slashA, ACL: OpenACL, Version: 7}},
	{13, hexPath + "00000007", Change{Op: OpCheck, Path: slashA, Version: 7}},
	{-1, "ffffff9b", Change{Op: OpError, Code: NoNode}},
}

func makeTxn(zxid Zxid, op Op, body []byte) Txn {
	return append((&TxnHeader{Zxid: zxid, Op: op}).Append(nil), body...)
}

func TestTxnHeaderLayout(t *testing.T) {
	header := TxnHeader{Session: 1, Cxid: 2, Zxid: 3, TimeMs: 4, Op: OpCreateSession}
	want := Txn(unhex(t, "0000000000000001 00000002 0000000000000003 0000000000000004 fffffff6"))
	if got := header.Append(nil); !bytes.Equal(got, want) || want.Header() != header || want.Zxid() != 3 {
		t.Errorf("encoded as %x, decoded as %+v", got, want.Header())
	}
}

func TestChangeLayouts(t *testing.T) {
	for _, g := range goldenChanges {
		body := unhex(t, g.body)
		if got := g.change.Append(nil); !bytes.Equal(got, body) {
			t.Errorf("%v is encoded as %x", g.change.Op, got)
		}
		txn := makeTxn(1, Op(g.op), body)
		if got, err := txn.AppendChanges(nil); err != nil || !reflect.DeepEqual(got, []Change{g.change}) {
			t.Errorf("%v is decoded as %+v, %v", g.change.Op, got, err)
		}
		if _, err := txn[:len(txn)-1].AppendChanges(nil); !errors.Is(err, ErrMalformed) {
			t.Errorf("%v cut short: %v", g.change.Op, err)
		}
	}
}

func TestMultiLayout(t *testing.T) {
	steps := []Change{{Op: OpDelete, Path: slashA}, {Op: OpError, Code: NotEmpty}}
	body := unhex(t, "00000002  00000002 00000006"+hexPath+" ffffffff 00000004 ffffff91")
	if got := steps[1].AppendStep(steps[0].AppendStep(AppendInt32(nil, int32(2)))); !bytes.Equal(got, body) {
		t.Errorf("encoded as %x", got)
	}
	if got, err := makeTxn(1, 14, body).AppendChanges(nil); err != nil || !reflect.DeepEqual(got, steps) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
}

func batchOf(zxids ...Zxid) (b Batch) {
	for _, zxid := range zxids {
		b.Add(makeTxn(zxid, OpError, AppendInt32(nil, NoNode)))
	}
	return b
}

func sameBatch(a, b Batch) bool {
	return a.First == b.First && a.Last == b.Last && bytes.Equal(a.Bytes, b.Bytes)
}

func TestBatchSplit(t *testing.T) {
	zxids := []Zxid{5, 6, MakeZxid(2, 1)}
	whole := batchOf(zxids...)
	for at, kept := range map[Zxid]int{4: 0, 5: 1, 6: 2, 7: 2, zxids[2]: 3, zxids[2] + 1: 3} {
		through, after := whole.Split(at)
		if !sameBatch(through, batchOf(zxids[:kept]...)) || !sameBatch(after, batchOf(zxids[kept:]...)) {
			t.Errorf("at %v: got %+v and %+v", at, through, after)
		}
	}
}

func TestParseBatch(t *testing.T) {
	good := batchOf(5, 6, MakeZxid(2, 1))
	if got, err := ParseBatch(good.Bytes); err != nil || !sameBatch(got, good) {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, buf := range map[string][]byte{
		"gap": batchOf(5, 7).Bytes, "repeat": batchOf(5, 5).Bytes, "zero": batchOf(0).Bytes,
		"cut": good.Bytes[:len(good.Bytes)-1], "no header": AppendBytes(nil, dataX), "null": AppendBytes(nil, nil),
	} {
		if _, err := ParseBatch(buf); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzBatch(f *testing.F) {
	for _, g := range goldenChanges {
		var b Batch
		b.Add(makeTxn(1, g.change.Op, g.change.Append(nil)))
		b.Add(makeTxn(2, OpMulti, g.change.AppendStep(AppendInt32(nil, int32(1)))))
		f.Add(b.Bytes)
	}
	f.Fuzz(func(t *testing.T, buf []byte) {
		batch, err := ParseBatch(buf)
		if err != nil {
			return
		}
		var rebuilt Batch
		for txn := range batch.All {
			rebuilt.Add(txn)
			changes, err := txn.AppendChanges(nil)
			if err != nil {
				continue
			}
			body := AppendInt32(nil, int32(len(changes)))
			for _, c := range changes {
				body = c.AppendStep(body)
			}
			if again, err := makeTxn(1, OpMulti, body).AppendChanges(nil); err != nil || !reflect.DeepEqual(again, changes) {
				t.Errorf("%+v became %+v, %v", changes, again, err)
			}
		}
		if !sameBatch(rebuilt, batch) {
			t.Errorf("%+v became %+v", batch, rebuilt)
		}
	})
}
