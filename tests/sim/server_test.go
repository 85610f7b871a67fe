package sim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store"
)

const dataDir = "/data"

// A server is a machine: what outlives a process.
type server struct {
	w       *world
	id      int64
	fs      *twin.FS
	process *process // nil while it is down
	dying   bool     // what it logs now, nobody will see
	off     bool     // without power, so that not even its kernel answers
	wallMs  int64    // the wall clock at time zero

	// Until these times the whole process, its writer alone, and its disk do nothing.
	pausedUntil, busyUntil, stalledUntil time.Duration
	// doom, if set, is called once the disk has refused operation doomOp.
	doom   func()
	doomOp int

	membership *proto.Membership // as its own configuration has it
	mayFail    bool              // an error ends its process, and not the world
	inWrite    func()            // what a job that runs aside does at each write
	holdsData  bool              // it has served since its disk was new
	log        []string
	exit       error // what last ended its process
}

func newServer(w *world, id int64) *server {
	return &server{
		w: w, id: id, membership: w.membership, fs: twin.New(w.rand.Uint64()), wallMs: 1_700_000_000_000 + w.rand.Int64N(10_000),
	}
}

func (w *world) server(id int64) *server { return w.servers[id-1] }

func (s *server) start() {
	if s.process != nil {
		return
	}
	w := s.w
	w.tell(s.id, "STARTS")
	s.off, s.pausedUntil, s.busyUntil, s.exit = false, 0, 0, nil
	data, recovered, err := store.Open(slowFS{s.fs, s}, store.Options{
		DataDir: dataDir, Member: true, Random: w, LoadWorkers: 1, Logger: slog.New(s),
		SegmentBytes: w.segmentBytes, SnapshotBytes: w.snapshotBytes, Retention: store.Retention{Bytes: 1},
	})
	if err == nil {
		s.process = newProcess(s, data, recovered)
	}
	s.survives(err)
}

// survives reports whether the process outlives some work that gave this result, and ends it if not.
func (s *server) survives(err error) bool {
	switch {
	case s.doomed():
		s.w.reached["death inside a job"]++
		s.doom()
	case err == nil:
		return true
	case s.w.unchecked || s.mayFail:
		s.kill()
		s.exit = err
	default:
		s.w.fail(serverError, "server %d stopped: %v", s.id, err)
	}
	return false
}

// doomAfter lets the disk do a number of operations, and then calls end in place of the next.
func (s *server) doomAfter(ops int, end func()) {
	s.doom, s.doomOp = end, s.fs.Ops()+ops+1
	s.fs.CutPowerAt(s.doomOp)
}

func (s *server) doomed() bool { return s.doom != nil && s.fs.Ops() >= s.doomOp }

func (s *server) reprieve() {
	s.doom = nil
	s.fs.CutPowerAt(0)
}

// kill ends the process. The kernel closes its sockets and keeps what it wrote.
func (s *server) kill() { s.end("IS KILLED", (*socket).close, s.fs.Kill) }

// crash cuts the power. No peer is told, and what was not synced may be lost.
func (s *server) crash() {
	s.off = true
	s.end("LOSES POWER", (*socket).vanish, s.fs.Crash)
}

// stop ends the process as SIGTERM does.
func (s *server) stop() {
	var err error
	if p := s.process; p != nil {
		p.replica.Shutdown()
		p.finishSuspended()
		for i := 0; i < len(p.jobs) && err == nil; i++ {
			err = p.jobs[i].run()
		}
		err = errors.Join(err, p.store.Close())
	}
	if s.survives(err) {
		s.end("STOPS", (*socket).close, s.fs.Kill)
	}
}

// wipe replaces the machine with one that has an empty disk.
func (s *server) wipe() {
	s.off, s.holdsData = true, false
	s.end("IS WIPED", (*socket).vanish, func() *twin.FS { return twin.New(s.w.rand.Uint64()) })
}

func (s *server) end(how string, hangUp func(*socket), disk func() *twin.FS) {
	s.w.tell(s.id, how)
	p := s.process
	if s.process, s.fs, s.doom = nil, disk(), nil; p != nil {
		p.release(hangUp)
	}
}

// forgotten reports whether every other server has dealt with the end of its connections to this one.
func (s *server) forgotten() bool {
	return !slices.ContainsFunc(s.w.servers, func(other *server) bool {
		p := other.process
		return p != nil && (len(p.calls) > 0 || slices.ContainsFunc(p.sockets, func(k *socket) bool {
			return !k.closed && k.peer != nil && k.peer.host == s.id
		}))
	})
}

func (s *server) mode() string {
	if s.process == nil {
		return ""
	}
	return s.process.status.Mode
}

func (s *server) serving() bool { return s.mode() != "" }

// logged counts the lines of the server's log that hold text.
func (s *server) logged(text string) (count int) {
	for _, line := range s.log {
		if strings.Contains(line, text) {
			count++
		}
	}
	return count
}

// complaints are what a server says of a peer that breaks the protocol.
var complaints = []string{"unexpected", "malformed", "unusable", "it sent zxid", "was not sent"}

// Handle implements slog.Handler.
func (s *server) Handle(_ context.Context, r slog.Record) error {
	if s.dying {
		return nil
	}
	text := []byte(r.Message)
	for a := range r.Attrs {
		text = fmt.Appendf(text, " %s=%v", a.Key, a.Value)
	}
	line := string(text)
	s.log = append(s.log, line)
	s.w.tell(s.id, line)
	if !s.w.unchecked && !s.doomed() && (r.Level >= slog.LevelError ||
		slices.ContainsFunc(complaints, func(word string) bool { return strings.Contains(line, word) })) {
		s.w.after(0, func() { s.w.fail(serverError, "server %d logged: %s", s.id, line) }) // once it holds no lock
	}
	s.w.onLog(s, line)
	return nil
}

func (s *server) Enabled(context.Context, slog.Level) bool { return true }
func (s *server) WithAttrs([]slog.Attr) slog.Handler       { return s }
func (s *server) WithGroup(string) slog.Handler            { return s }
