package engine

import (
	"crypto"
	_ "crypto/sha1"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// A world is a tree with a leader of its own, whose transactions commit when the test says so.
type world struct {
	testing.TB
	tree     *Tree
	preparer *Preparer
	nowMs    int64
	prepared proto.Zxid
	inFlight proto.Batch
	result   Result
	breaches []QuotaBreach
	sessions proto.SessionID
	log      []proto.Txn // what was applied, if it began non-nil
}

func newWorld(t testing.TB, tweaks ...func(*Rules)) *world {
	w := &world{TB: t, tree: New(), nowMs: 1000}
	t.Cleanup(w.tree.Close)
	rules := Rules{
		Auth: &Auth{DigestHash: crypto.SHA1}, ExtendedTypes: true, EnforceQuota: true, MaxTxnBytes: 4 << 20,
		OnQuotaBreach: func(b QuotaBreach) { w.breaches = append(w.breaches, b) },
	}
	for _, tweak := range tweaks {
		tweak(&rules)
	}
	w.preparer = NewPreparer(w.tree, rules)
	return w
}

func (w *world) nextZxid() proto.Zxid {
	w.prepared++
	return w.prepared
}

// commit applies the transactions in flight, but for the newest keep.
func (w *world) commit(keep int) {
	due, rest := w.inFlight.Split(w.prepared - proto.Zxid(keep))
	for txn := range due.All {
		if err := w.tree.ApplyAndAnswer(txn, &w.result); err != nil {
			w.Fatal(err)
		}
		if w.log != nil {
			w.log = append(w.log, slices.Clone(txn))
		}
	}
	rest.Bytes = append(w.inFlight.Bytes[:0], rest.Bytes...)
	w.inFlight = rest
}

// reap prepares the removal of those of paths that are still due.
func (w *world) reap(paths [][]byte) {
	for _, path := range paths {
		w.preparer.Reap(&w.inFlight, w.prepared+1, w.nowMs, path)
		w.prepared = max(w.prepared, w.inFlight.Last)
	}
}

// A user is a session with a connection.
type user struct {
	*Client
	w      *world
	events []string // those that came with replies
}

// open prepares a new session.
func (w *world) open() *user {
	w.sessions++
	w.preparer.OpenSession(&w.inFlight, w.nextZxid(), w.nowMs, w.sessions, Session{4000, proto.Password{1, 15: 2}})
	who := w.preparer.rules.Auth.Connect(netip.MustParseAddr("192.0.2.1"))
	return &user{Client: w.tree.NewClient(w.sessions, who, func() {}), w: w}
}

// user returns a new session that has presented digest credentials.
func (w *world) user(credentials ...string) *user {
	u := w.open()
	w.commit(0)
	for _, credential := range credentials {
		who, err := w.preparer.rules.Auth.Authenticate(u.Credentials(), []byte("digest"), []byte(credential))
		if err != nil {
			w.Fatal(err)
		}
		u.SetCredentials(who)
	}
	return u
}

// A call is a request without its header.
type call struct {
	op   proto.Op
	body []byte
}

func (c call) String() string { return fmt.Sprintf("%v %.60q", c.op, c.body) }

var closeSession = call{op: proto.OpCloseSession}

func write(w proto.Write) call { return call{w.Op, w.Append(nil)} }

func createAs(path string, mode proto.CreateMode, acl proto.ACL) call {
	op := proto.OpCreate2
	if mode == proto.ModeContainer {
		op = proto.OpCreateContainer
	}
	return write(proto.Write{Op: op, Path: []byte(path), Mode: mode, ACL: acl})
}

func create(path, data string) call {
	return write(proto.Write{Op: proto.OpCreate, Path: []byte(path), Data: []byte(data), ACL: proto.OpenACL})
}

func createTTL(path string, mode proto.CreateMode, ttlMs int64) call {
	return write(proto.Write{Op: proto.OpCreateTTL, Path: []byte(path), ACL: proto.OpenACL, Mode: mode, TTLMs: ttlMs})
}

func versioned(op proto.Op, path string, version int32) call {
	return write(proto.Write{Op: op, Path: []byte(path), Data: []byte("x"), ACL: proto.OpenACL, Version: version})
}

func remove(path string) call { return versioned(proto.OpDelete, path, -1) }

func set(path, data string) call {
	return write(proto.Write{Op: proto.OpSetData, Path: []byte(path), Data: []byte(data), Version: -1})
}

func setACL(path string, acl proto.ACL) call {
	return write(proto.Write{Op: proto.OpSetACL, Path: []byte(path), ACL: acl, Version: -1})
}

func steps(op proto.Op, calls []call) call {
	var body []byte
	for _, c := range calls {
		body = append(proto.AppendStepRequest(body, c.op), c.body...)
	}
	return call{op, proto.AppendStepsEnd(body)}
}

func multi(calls ...call) call     { return steps(proto.OpMulti, calls) }
func multiRead(calls ...call) call { return steps(proto.OpMultiRead, calls) }

func read(op proto.Op, path string) call {
	return call{op, proto.AppendBool(proto.AppendString(nil, path), false)}
}

func watching(op proto.Op, path string) call {
	return call{op, proto.AppendBool(proto.AppendString(nil, path), true)}
}

// watchOp makes an addWatch, a checkWatches or a removeWatches.
func watchOp(op proto.Op, path string, kind int32) call {
	return call{op, proto.AppendInt32(proto.AppendString(nil, path), kind)}
}

func grant(perms proto.Perm, scheme, id string) proto.Grant {
	return proto.Grant{Perms: perms, Scheme: []byte(scheme), ID: []byte(id)}
}

func anyone(perms proto.Perm) proto.ACL { return proto.MakeACL(grant(perms, "world", "anyone")) }

var creatorOnly = proto.MakeACL(grant(proto.PermAll, "auth", ""))

// send prepares a write.
func (u *user) send(c call) {
	req := Request{Session: u.session, Op: c.op, Body: c.body, Who: u.Credentials()}
	u.w.preparer.Prepare(&u.w.inFlight, u.w.nextZxid(), u.w.nowMs, &req)
}

// frames yields each frame's header and body.
type frames []byte

func (f frames) all(yield func(proto.ReplyHeader, *proto.Reader) bool) {
	for stream := proto.NewReader(f); stream.Len() > 0; {
		if r := proto.NewReader(stream.Bytes()); !yield(r.ReplyHeader(), &r) {
			return
		}
	}
}

// do carries out any request.
func (u *user) do(c call) (code proto.Code, body *proto.Reader) {
	out, isRead := u.Read(nil, 1, c.op, c.body)
	if !isRead {
		u.send(c)
		u.w.commit(0)
		out = u.AppendReply(nil, 1, u.w.result.Code, u.w.result.Body)
	}
	for header, r := range frames(out).all {
		if code, body = header.Code, r; header.Xid == proto.XidEvent {
			event, path := r.Event()
			name := []string{"created", "deleted", "changed", "children"}[event-1]
			u.events = append(u.events, fmt.Sprintf("%s %s @%d", name, path, header.Zxid))
		}
	}
	return code, body
}

// expect makes calls that must all end with one code, and returns the body of the last reply.
func (u *user) expect(want proto.Code, calls ...call) (body *proto.Reader) {
	u.w.Helper()
	for _, c := range calls {
		var code proto.Code
		if code, body = u.do(c); code != want {
			u.w.Errorf("%v: got %v, want %v", c, code, want)
		}
	}
	return body
}

func (u *user) must(calls ...call) *proto.Reader {
	u.w.Helper()
	return u.expect(proto.OK, calls...)
}

// heard checks the events since it was last called.
func (u *user) heard(want ...string) {
	u.w.Helper()
	if u.must(call{op: proto.OpPing}); !slices.Equal(u.events, want) {
		u.w.Errorf("got events %q, want %q", u.events, want)
	}
	u.events = nil
}

func (u *user) stat(path string) proto.Stat { return u.must(read(proto.OpExists, path)).Stat() }

func (u *user) data(path string) string { return string(u.must(read(proto.OpGetData, path)).Bytes()) }

func joined(items proto.Strings) string {
	var names []string
	for item := range items.All {
		names = append(names, string(item))
	}
	return strings.Join(names, " ")
}

func (u *user) children(path string) string {
	return joined(u.must(read(proto.OpGetChildren, path)).Strings())
}

// scaled returns n, or a fifth of it in a short run.
func scaled(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// sameTree fails at the first line in which two dumps differ.
func sameTree(t testing.TB, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("the trees differ:\n got %s\nwant %s", gotLines[i], wantLines[i])
		}
	}
}
