package zookeeper

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"hash/adler32"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A folder is a data directory as ZooKeeper would have written it for a history.
type folder struct {
	*history
	files map[string][]byte
	said  bytes.Buffer
}

// A release says which optional parts the files have.
type release struct {
	digests, zxidTrailer bool
	suffix               string
}

var releases = map[string]release{
	"3.4": {}, "3.6": {digests: true}, "3.9": {digests: true, zxidTrailer: true}, "3.9 without digests": {zxidTrailer: true},
	"gzip": {digests: true, suffix: ".gz"}, "snappy": {digests: true, zxidTrailer: true, suffix: ".snappy"},
}

// newFolder writes three fuzzy snapshots, each with a new log.
func newFolder(t testing.TB, seed uint64, r release) *folder {
	f := &folder{history: newHistory(t, seed), files: map[string][]byte{}}
	firsts := []int{0}
	for range 3 {
		f.run(30)
		start := f.tree.Zxid()
		firsts = append(firsts, len(f.log))
		body := f.fuzzySnap(func() { f.run(f.IntN(3)) })
		f.files[fmt.Sprintf("snapshot.%x%s", int64(start), r.suffix)] = f.snapshotFile(body, r)
	}
	f.run(30)
	for i, first := range firsts {
		file := appendFileHeader(nil, logMagic, 0)
		for _, txn := range f.log[first:append(firsts[1:], len(f.log))[i]] {
			data := txn.AppendForZooKeeper(nil)
			if r.digests && txn.Header().Op != proto.OpError {
				data = appendDigest(data, f.digestAt(txn.Zxid()))
			}
			file = appendRecord(file, data)
		}
		f.files[fmt.Sprintf("log.%x", first+1)] = append(file, make([]byte, 100)...)
	}
	return f
}

func appendDigest(dst []byte, digest uint64) []byte {
	return proto.AppendInt64(proto.AppendInt32(dst, int32(proto.ZooKeeperDigestVersion)), int64(digest))
}

func (h *history) treeAt(zxid proto.Zxid) *engine.Tree {
	tree := engine.New()
	for _, txn := range h.log[:zxid] {
		check(h, tree.Apply(txn))
	}
	return tree
}

func (h *history) dumpAt(zxid proto.Zxid) string {
	tree := h.treeAt(zxid)
	defer tree.Close()
	return tree.Dump()
}

func (h *history) digestAt(zxid proto.Zxid) uint64 {
	im := freshImage(true)
	for _, txn := range h.log[:zxid] {
		check(h, im.Replay(txn))
	}
	return im.digests()[0]
}

func sealed(file []byte) []byte {
	return proto.AppendString(proto.AppendInt64(file, int64(adler32.Checksum(file))), endOfNodes)
}

func (f *folder) snapshotFile(snap []byte, r release) []byte {
	file := sealed(append(appendFileHeader(nil, snapshotMagic, -1), snap[:len(snap)-proto.LengthBytes-len(snapSignature)]...))
	if r.digests {
		file = sealed(appendDigest(proto.AppendInt64(file, f.tree.Zxid()), f.digestAt(f.tree.Zxid())))
	}
	if r.zxidTrailer {
		file = sealed(proto.AppendInt64(file, f.tree.Zxid()))
	}
	var packed bytes.Buffer
	switch r.suffix {
	case ".gz":
		w := gzip.NewWriter(&packed)
		_, err := w.Write(file)
		check(f, errors.Join(err, w.Close()))
	case ".snappy":
		packed.WriteString(snappyMagic + "\x00\x00\x00\x01\x00\x00\x00\x01")
		for block := range slices.Chunk(file, 200) {
			packed.Write(proto.AppendBytes(nil, s2.EncodeSnappy(nil, block)))
		}
	default:
		return file
	}
	return packed.Bytes()
}

func (f *folder) dir() *Dir {
	fs := twin.New(1)
	for name, data := range f.files {
		check(f, disk.WriteFile(fs, name, data))
	}
	f.said.Reset()
	d, err := List(fs, slog.New(slog.NewTextHandler(&f.said, nil)), "/")
	check(f, err)
	return d
}

// load returns the zxid that was reached, and fails the test if the tree is not the history's at that zxid.
func (f *folder) load(at proto.Zxid, rules Rules) (proto.Zxid, error) {
	f.Helper()
	rules.ExtendedTypes = true
	tree, err := f.dir().Tree(at, rules)
	if err != nil {
		return 0, err
	}
	defer tree.Close()
	if got, want := tree.Dump(), f.dumpAt(tree.Zxid()); got != want {
		f.Fatalf("got\n%s\nwant\n%s", got, want)
	}
	return tree.Zxid(), nil
}

func (f *folder) wantAll(says ...string) {
	f.Helper()
	if zxid, err := f.load(math.MaxInt64, Rules{}); err != nil || zxid != f.tree.Zxid() {
		f.Fatalf("reached %v of %v: %v", zxid, f.tree.Zxid(), err)
	}
	for _, text := range says {
		if !strings.Contains(f.said.String(), text) {
			f.Errorf("%q is not in %s", text, &f.said)
		}
	}
}

func (f *folder) wantRefusal(text string) {
	f.Helper()
	_, err := f.load(math.MaxInt64, Rules{})
	wantError(f, err, text)
}

func nameOf(file File) string { return file.Path[1:] }

func (f *folder) newest() (snapshot, log string) {
	d := f.dir()
	return nameOf(d.Snapshots[len(d.Snapshots)-1]), nameOf(d.Logs[len(d.Logs)-1])
}

func TestEveryReleaseIsReadAtEveryZxid(t *testing.T) {
	for name, r := range releases {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, 3, r)
			f.wantAll()
			for at := proto.Zxid(1); at <= f.tree.Zxid(); at += 3 {
				if zxid, err := f.load(at, Rules{}); err != nil || zxid != at {
					t.Fatalf("reached %v of %v: %v", zxid, at, err)
				}
			}
		})
	}
}

func TestASnapshotCutAnywhereIsPassedOver(t *testing.T) {
	for _, name := range []string{"3.9", "gzip", "snappy"} {
		f := newFolder(t, 4, releases[name])
		newest, _ := f.newest()
		whole := f.files[newest]
		for size := 0; size < len(whole); size += 1 + f.IntN(12) {
			f.files[newest] = whole[:size]
			if f.wantAll(); strings.Contains(f.said.String(), "damaged") {
				t.Fatalf("%s, cut at %d: %s", name, size, &f.said)
			}
		}
	}
}

func TestATornTailIsReportedByName(t *testing.T) {
	f := newFolder(t, 5, releases["3.6"])
	_, newest := f.newest()
	whole := bytes.TrimRight(f.files[newest], "\x00")
	for cut := 1; cut < 40; cut++ {
		for _, zeros := range []int{0, 500} {
			f.files[newest] = slices.Concat(whole[:len(whole)-cut], make([]byte, zeros))
			zxid, err := f.load(math.MaxInt64, Rules{})
			if err != nil || zxid != f.tree.Zxid()-1 || !strings.Contains(f.said.String(), newest) {
				t.Fatalf("without %d bytes, reached %v of %v: %v, %s", cut, zxid, f.tree.Zxid(), err, &f.said)
			}
		}
	}
}

func TestAnEmptyNewestLogIsReportedByName(t *testing.T) {
	f := newFolder(t, 5, releases["3.6"])
	name, header := fmt.Sprintf("log.%x", len(f.log)+1), appendFileHeader(nil, logMagic, 0)
	for _, f.files[name] = range [][]byte{nil, header[:6], header, append(header, make([]byte, 99)...), make([]byte, 99)} {
		f.wantAll(name)
	}
	delete(f.files, name)
	name = fmt.Sprintf("log.%x", len(f.log)+2) // so one transaction is missing
	f.files[name] = nil
	f.wantRefusal(name)
}

// Only the last record's length and end mark can be damaged in a way that a crash could explain.
func TestNoFlippedBitLosesATransactionInSilence(t *testing.T) {
	f := newFolder(t, 6, releases["3.4"])
	snapshot, log := f.newest()
	for _, name := range []string{snapshot, log} {
		for at := 0; at < len(f.files[name]); at += 1 + f.IntN(9) {
			bit := byte(1) << f.IntN(8)
			f.files[name][at] ^= bit
			zxid, err := f.load(math.MaxInt64, Rules{})
			torn := zxid == f.tree.Zxid()-1 && strings.Contains(f.said.String(), name)
			if err != nil && (name == snapshot || !strings.Contains(err.Error(), name)) || err == nil && zxid != f.tree.Zxid() && !torn {
				t.Fatalf("%s, byte %d: reached %v of %v: %v", name, at, zxid, f.tree.Zxid(), err)
			}
			f.files[name][at] ^= bit
		}
	}
}

func TestWhatIsMissingIsRefusedByName(t *testing.T) {
	fresh := func() (*folder, *Dir) {
		f := newFolder(t, 7, releases["3.6"])
		return f, f.dir()
	}
	f, d := fresh()
	delete(f.files, nameOf(d.Logs[3]))
	f.wantRefusal(nameOf(d.Snapshots[2]) + " was written while")

	f, d = fresh()
	delete(f.files, nameOf(d.Logs[2]))
	f.wantAll() // which the newest snapshot does not need
	f.files[nameOf(d.Snapshots[2])][40] ^= 1
	f.wantRefusal(nameOf(d.Logs[3]))
	delete(f.files, nameOf(d.Logs[3]))
	f.wantRefusal(nameOf(d.Snapshots[2]))

	f, d = fresh()
	for _, s := range d.Snapshots {
		delete(f.files, nameOf(s))
	}
	f.wantAll() // as ZooKeeper 3.4 leaves it
	delete(f.files, "log.1")
	f.wantRefusal("there is no snapshot")
}

func TestTheDigestCatchesWhatChecksumsCannot(t *testing.T) {
	if got := freshImage(false).digests(); got != [len(charsets)]uint64{1371985504, 1371985504, 1371985504} {
		t.Errorf("a fresh tree has the digests %v", got)
	}
	f := newFolder(t, 8, releases["3.6"])
	_, log := f.newest()
	f.request(0, proto.OpSetData, (&proto.Write{Op: proto.OpSetData, Path: []byte("/"), Version: -1}).Append(nil))
	f.request(0, proto.OpDelete, (&proto.Write{Op: proto.OpDelete, Path: []byte("/absent")}).Append(nil)) // which has no digest
	set, failure := f.log[len(f.log)-2], f.log[len(f.log)-1]
	f.files[log] = appendRecord(appendRecord(bytes.TrimRight(f.files[log], "\x00"), appendDigest(bytes.Clone(set), 1)), failure)
	f.wantRefusal("digest.enabled=false")
	_, err := f.load(math.MaxInt64, Rules{SkipDigest: true})
	check(t, err)
}

func TestTTLsOf353AreKept(t *testing.T) {
	im := freshImage(true)
	im.add(node{path: "/timed", acl: im.internACL(proto.OpenACL), owner: containerOwner + 5000})
	var r engine.Record
	if !mustBuild(t, im, 1).WalkFrom([]byte("/timed")).Next(&r) || r.TTLMs != 5000 {
		t.Errorf("got %+v", r)
	}
}

func TestACursorReadsPastDamageAndGoesOnLater(t *testing.T) {
	f := newFolder(t, 9, releases["3.6"])
	d := f.dir()
	f.files[nameOf(d.Logs[1])][fileHeaderBytes+8] ^= 0x40 // the first length
	_, newest := f.newest()
	whole := f.files[newest]
	f.files[newest] = whole[:len(whole)/2]
	var c Cursor
	var zxids []proto.Zxid
	var damage []error
	for range 2 {
		check(t, c.Read(f.dir(), func(txn proto.Txn) error {
			zxids = append(zxids, txn.Zxid())
			return nil
		}, func(err error) error {
			damage = append(damage, err)
			return nil
		}))
		f.files[newest] = whole
	}
	where := fmt.Sprintf("%s, byte 16, after zxid %v", d.Logs[1].Path, d.Logs[1].Zxid-1)
	if len(zxids) != len(f.log)-1 || !slices.IsSorted(zxids) || len(damage) != 1 || !strings.Contains(damage[0].Error(), where) {
		t.Errorf("read %v with %v", zxids, damage)
	}
}

func TestAnExportReadsBack(t *testing.T) {
	h := newHistory(t, 10)
	h.run(200)
	e := Export{Tree: h.treeAt(150), Tail: make([]proto.Batch, 1), Epochs: proto.Epochs{Accepted: 3, Current: 2}}
	defer e.Tree.Close()
	for _, txn := range h.log[150:] {
		e.Tail[0].Add(txn)
	}
	fs := twin.New(1)
	check(t, e.Write(fs, "/", "/"))
	fs = fs.Crash()
	d, err := List(fs, slog.Default(), "/")
	check(t, err)
	tree, err := d.Tree(math.MaxInt64, Rules{ExtendedTypes: true})
	check(t, err)
	defer tree.Close()
	if epochs, err := ReadEpochs(fs, "/"); tree.Dump() != h.tree.Dump() || epochs != e.Epochs || d.Logs[0].Zxid != 150 {
		t.Errorf("got %+v, %v, %v and\n%s", epochs, err, d.Logs, tree.Dump())
	}
}

// fuzzFolder takes any files, and demands only a tree that can be walked or an error.
func fuzzFolder(t *testing.T, files map[string][]byte) {
	f := &folder{history: &history{TB: t}, files: files}
	d := f.dir()
	if tree, err := d.Tree(math.MaxInt64, Rules{ExtendedTypes: true}); err == nil {
		defer tree.Close()
		if nodes := len(slices.Collect(records(tree))); int64(nodes) != tree.NodeCount() {
			t.Fatalf("a walk reaches %d of %d nodes", nodes, tree.NodeCount())
		}
	}
	last := proto.Zxid(-1)
	check(t, (&Cursor{Last: last}).Read(d, func(txn proto.Txn) error {
		if _, err := txn.AppendChanges(nil); err != nil || txn.Zxid() <= last {
			t.Fatalf("zxid %v after %v: %v", txn.Zxid(), last, err)
		}
		last = txn.Zxid()
		return nil
	}, func(error) error { return nil }))
}

func FuzzLogFile(f *testing.F) {
	f.Add(newFolder(f, 1, releases["3.4"]).files["log.1"], true)
	f.Add(newFolder(f, 2, releases["3.6"]).files["log.1"], false)
	f.Fuzz(func(t *testing.T, file []byte, correctSums bool) {
		file = bytes.Clone(file)
		for rest := file[min(len(file), fileHeaderBytes):]; correctSums && len(rest) > recordHeadBytes; {
			r := proto.NewReader(rest[8:])
			txn := r.Bytes()
			rest = rest[copy(rest, appendRecord(nil, txn)):]
		}
		fuzzFolder(t, map[string][]byte{"log.1": file})
	})
}

func FuzzSnapshotFile(f *testing.F) {
	for _, name := range []string{"3.4", "3.9", "gzip", "snappy"} {
		seeds := newFolder(f, 1, releases[name])
		newest, _ := seeds.newest()
		f.Add(seeds.files[newest], name == "3.4")
	}
	f.Fuzz(func(t *testing.T, file []byte, correctSum bool) {
		if correctSum && len(file) > sealBytes {
			file = sealed(bytes.Clone(file[:len(file)-sealBytes]))
		}
		fuzzFolder(t, map[string][]byte{"snapshot.fff": file})
	})
}

// afterSnap is a follower that had one transaction, was sent a snapshot that holds a second, and went on in the next epoch.
func afterSnap(t *testing.T, name proto.Zxid) *folder {
	f := &folder{history: &history{TB: t}, files: map[string][]byte{}}
	tree := engine.New()
	defer tree.Close()
	save := func(name proto.Zxid) {
		var file bytes.Buffer
		check(t, writeSnapshot(&file, tree))
		f.files[fmt.Sprintf("snapshot.%x", int64(name))] = file.Bytes()
	}
	save(0)
	for i, zxid := range []proto.Zxid{1<<32 + 1, 1<<32 + 2, 2<<32 + 1} {
		c := proto.Change{Op: proto.OpCreate, Path: fmt.Append(nil, "/", i), ACL: proto.OpenACL, Version: int32(i + 1)}
		txn := c.Append((&proto.TxnHeader{Zxid: zxid, Op: c.Op}).Append(nil))
		if check(t, tree.Apply(txn)); i == 1 {
			save(name)
		} else {
			f.files[fmt.Sprintf("log.%x", int64(zxid))] = appendRecord(appendFileHeader(nil, logMagic, 0), txn)
		}
	}
	return f
}

func TestWhatASnapSkippedIsNeverLeftOut(t *testing.T) {
	for _, name := range []proto.Zxid{1<<32 + 2, 2 << 32} {
		f := afterSnap(t, name)
		for _, at := range []proto.Zxid{name, 2<<32 + 1, math.MaxInt64} {
			tree, err := f.dir().Tree(at, Rules{})
			if check(t, err); !strings.Contains(tree.Dump(), `"/1"`) {
				t.Errorf("at %v: %s", at, tree.Dump())
			}
			tree.Close()
		}
		file := fmt.Sprintf("snapshot.%x", int64(name))
		for _, at := range []int{len(f.files[file]) - 20, fileHeaderBytes + 9} { // a pzxid, and the first length
			f.files[file][at] ^= 1
			_, err := f.dir().Tree(math.MaxInt64, Rules{})
			wantError(t, err, file)
			wantError(t, f.dir().CheckSnapshots(func(damage error) error { return damage }), file)
			f.files[file][at] ^= 1
		}
	}
	_, err := afterSnap(t, 2<<32).dir().Tree(1<<32+2, Rules{})
	wantError(t, err, "not retained")
}

func TestAGapThatEverySnapshotCoversIsNoDamage(t *testing.T) {
	f := newFolder(t, 7, releases["3.6"])
	d := f.dir()
	for _, file := range []File{d.Logs[1], d.Snapshots[0], d.Snapshots[1]} {
		delete(f.files, nameOf(file))
	}
	check(t, new(Cursor).Read(f.dir(), func(proto.Txn) error { return nil }, func(damage error) error { return damage }))
}

func TestTransactionsThatASecondSyncLoggedAgain(t *testing.T) {
	f := &folder{history: newHistory(t, 11), files: map[string][]byte{}}
	f.run(40)
	write := func(runs ...[]proto.Txn) {
		f.files["log.1"] = appendFileHeader(nil, logMagic, 0)
		for _, txn := range slices.Concat(runs...) {
			f.files["log.1"] = appendRecord(f.files["log.1"], txn.AppendForZooKeeper(nil))
		}
	}
	write(f.log[:30], f.log[10:])
	f.wantAll()
	write(f.log, f.log[10:20]) // killed during the second
	f.wantAll()
	write(f.log[:30], f.log[10:20], []proto.Txn{proto.NoOp(proto.MakeZxid(1, 1), 0)})
	f.wantRefusal("may have dropped")
}
