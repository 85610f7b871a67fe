package front

import (
	"crypto"
	_ "crypto/sha1"
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

type noDup struct {
	gnet.Conn
	fd int
}

func (s noDup) Fd() int           { return s.fd }
func (s noDup) Dup() (int, error) { return -1, unix.EMFILE }

type idle struct{}

func (idle) Submit(session.Submission) {}
func (idle) Proceed()                  {}
func (idle) Congested() bool           { return false }

func TestNothingIsDeliveredAfterAFailedPark(t *testing.T) {
	tree, logger := engine.New(), slog.New(slog.DiscardHandler)
	service := &session.Service{
		Pipeline: idle{}, Auth: &engine.Auth{DigestHash: crypto.SHA1}, Logger: logger, MaxRequestBytes: 1 << 20,
		MinTimeout: time.Second, MaxTimeout: time.Second, Now: func() time.Duration { return 0 },
		Word: func(string) (string, bool) { return "", false },
	}
	service.Serve(tree, 0)
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err == nil {
		defer unix.Close(fds[0])
		defer unix.Close(fds[1])
		err = unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_SNDBUF, 4096)
	}
	if err != nil {
		t.Fatal(err)
	}
	drain := func() (total int) {
		for buf := make([]byte, 1<<20); ; {
			n, _ := unix.Read(fds[1], buf)
			if n <= 0 {
				return total
			}
			total += n
		}
	}
	lp := &loop{pipeline: idle{}, bell: &bell{-1}}
	f := &Front{opts: Options{Logger: logger}, loops: []*loop{lp}}
	l := &link{front: f, socket: noDup{fd: fds[0]}, nudge: make(chan struct{}, 1)}
	l.conn = service.NewConn(netip.MustParseAddrPort("127.0.0.1:1"), l.wake)
	l.loop.Store(lp)
	lp.serve(l, (&proto.ConnectRequest{}).Append(nil))
	l.conn.Accept(1, proto.Password{})
	f.Deliver()
	drain()

	sync := func(xid int32, bytes int) []byte {
		frame, start := proto.BeginRequest(nil, xid, proto.OpSync)
		return proto.EndFrame(proto.AppendBytes(frame, make([]byte, bytes)), start)
	}
	lp.serve(l, append(sync(1, 100_000), sync(2, 1)...))
	lp.rung, lp.deferred = false, false // the bell was answered
	l.conn.Complete(nil, 0)
	if lp.serve(l, nil) != gnet.Close { // a turn from OnTraffic; OnClose is still to come
		t.Fatal("the reply fitted")
	}
	part := drain()
	l.conn.Complete(nil, 0)
	f.Deliver()
	if more := drain(); more > 0 {
		t.Fatalf("%d bytes of reply 2 were sent inside reply 1, of which only %d of 100024 had gone", more, part)
	}
}
