package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	patience       = 30 * time.Second
	loopback       = "127.0.0.1"
	maxPacketBytes = 1 << 20
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw: %s", what)
		}
	}
}

func receive[T any](t testing.TB, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatalf("no %T came", v)
	}
	return v
}

var lastPort = func() *atomic.Int32 {
	port := new(atomic.Int32)
	port.Store(rand.Int32N(4000))
	return port
}()

// freePort stays clear of the ephemeral range, and of the ports that package launch hands out.
func freePort() uint16 {
	for {
		port := uint16(5000 + lastPort.Add(1)%5000)
		if listener, err := net.Listen("tcp", proto.Endpoint{Host: loopback, Port: port}.String()); err == nil {
			listener.Close()
			return port
		}
	}
}

// members has one server for each host, with ids from 1.
func members(hosts ...string) *proto.Membership {
	m := new(proto.Membership)
	for i, host := range hosts {
		peer := proto.Peer{Host: host, QuorumPort: freePort(), ElectionPort: freePort()}
		m.Members = append(m.Members, proto.Member{ID: int64(i + 1), Peers: []proto.Peer{peer}})
	}
	return m
}

func peerOf(m *proto.Membership, id int64) proto.Peer {
	p := m.Members[id-1].Peers[0]
	p.Host = loopback
	return p
}

// names stands in for DNS. The lookup of "hung" never ends.
type names struct{ sync.Map }

func (n *names) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if host == "hung" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if addr, ok := n.Load(host); ok {
		return []netip.Addr{netip.MustParseAddr(addr.(string))}, nil
	}
	return nil, errors.New("no such host")
}

type vote struct {
	from int64
	proto.Notification
}

type arrival struct {
	link    *Link
	packets []proto.Packet
}

type closure struct {
	link  *Link
	cause error
}

// A node is a Network and a record of what its Handler was told.
type node struct {
	*Network
	names
	t        testing.TB
	links    chan string // such as "2 up"
	votes    chan vote
	arrivals chan arrival
	drained  chan *Link
	closures chan closure
	snapshot chan func(proto.Zxid, *bufio.Reader) error // what reads the next one

	mu  sync.Mutex
	up  map[int64]bool
	log strings.Builder
}

func newNode(t testing.TB) *node {
	const room = 4096
	return &node{t: t, up: map[int64]bool{}, links: make(chan string, room), votes: make(chan vote, room),
		arrivals: make(chan arrival, room), drained: make(chan *Link, room), closures: make(chan closure, room),
		snapshot: make(chan func(proto.Zxid, *bufio.Reader) error, room)}
}

func (n *node) options(m *proto.Membership, id int64) Options {
	logger := slog.New(slog.NewTextHandler(n, nil))
	return Options{ID: id, Membership: m, MaxPacketBytes: maxPacketBytes, Logger: logger, Resolve: n.names.resolve}
}

func (n *node) listen(opts Options) *node {
	n.t.Helper()
	var err error
	n.Network, err = Listen(opts, n)
	must(n.t, err)
	n.t.Cleanup(n.Close)
	return n
}

func start(t testing.TB, m *proto.Membership, id int64) *node {
	t.Helper()
	n := newNode(t)
	return n.listen(n.options(m, id))
}

func (n *node) Notification(from int64, m proto.Notification) {
	if !n.isUp(from) {
		n.t.Errorf("a notification from %d, which is down", from)
	}
	n.votes <- vote{from, m}
}

func (n *node) ElectionLink(id int64, up bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	event := fmt.Sprint(id, map[bool]string{true: " up", false: " down"}[up])
	if n.up[id] == up {
		n.t.Errorf("%s twice", event)
	}
	n.up[id] = up
	n.links <- event
}

func (n *node) Packets(link *Link, packets []proto.Packet) { n.arrivals <- arrival{link, packets} }
func (n *node) Snapshot(_ *Link, zxid proto.Zxid, r *bufio.Reader) error {
	return (<-n.snapshot)(zxid, r)
}
func (n *node) Drained(link *Link)             { n.drained <- link }
func (n *node) Closed(link *Link, cause error) { n.closures <- closure{link, cause} }

func (n *node) isUp(id int64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.up[id]
}

func (n *node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *node) wantLog(text string) {
	n.t.Helper()
	eventually(n.t, "the log line "+text, func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return strings.Contains(n.log.String(), text)
	})
}

func (n *node) wantLinks(events ...string) {
	n.t.Helper()
	for _, want := range events {
		if got := receive(n.t, n.links); got != want {
			n.t.Fatalf("got %q, want %q", got, want)
		}
	}
}

// reach notifies a server again and again, as an election does, until there is a connection.
func (n *node) reach(id int64) {
	n.t.Helper()
	eventually(n.t, fmt.Sprint("a connection to ", id), func() bool {
		n.Notify(id, &proto.Notification{})
		return n.isUp(id)
	})
}

// A socket is the far end of a connection, played by the test.
type socket struct {
	net.Conn
	t testing.TB
	r *bufio.Reader
}

func newSocket(t testing.TB, conn net.Conn, err error) *socket {
	t.Helper()
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return &socket{conn, t, bufio.NewReader(conn)}
}

func call(t testing.TB, at proto.Endpoint, greeting []byte) *socket {
	t.Helper()
	conn, err := net.Dial("tcp", at.String())
	s := newSocket(t, conn, err)
	s.send(greeting)
	return s
}

// listenAt returns a function that accepts a connection.
func listenAt(t testing.TB, at proto.Endpoint) func() *socket {
	t.Helper()
	listener, err := net.Listen("tcp", at.String())
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	must(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	return func() *socket {
		t.Helper()
		conn, err := listener.Accept()
		return newSocket(t, conn, err)
	}
}

func (s *socket) send(b []byte) {
	s.t.Helper()
	_, err := s.Write(b)
	must(s.t, err)
}

func (s *socket) want(want []byte) {
	s.t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(s.r, got); err != nil || string(got) != string(want) {
		s.t.Fatalf("got %.100q, %v; want %.100q", got, err, want)
	}
}

func (s *socket) wantHangUp() {
	s.t.Helper()
	if b, err := s.r.ReadByte(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatalf("got %q, %v; want the end of the connection", b, err)
	}
}
