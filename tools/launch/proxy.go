package launch

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Pause holds back whatever one member sends to another, the end of a connection included, until Heal.
// The other direction still flows. The sender's kernel sees a live peer that does not read.
// Pause, Cut and Heal need a proxied ensemble.
func (e *Ensemble) Pause(from, to *Member) { e.network.set(paused, route{from, to}) }

// Cut closes the connections between two members, and each new one, until Heal.
func (e *Ensemble) Cut(a, b *Member) { e.network.set(cut, route{a, b}, route{b, a}) }

// Heal ends every pause and cut.
func (e *Ensemble) Heal() {
	for _, from := range e.Members {
		for _, to := range e.Members {
			e.network.set(open, route{from, to})
		}
	}
}

// A route is one direction between two members, on both ports and whichever of them dialled.
type route struct{ from, to *Member }

type routeState int

const (
	open routeState = iota
	paused
	cut
)

// A network is the proxies of an ensemble: one for each dialler, target and port.
type network struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	states  map[route]routeState
	changed chan struct{} // closed and replaced at every change
}

func newNetwork() *network {
	n := &network{states: map[route]routeState{}, changed: make(chan struct{})}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n
}

func (n *network) close() {
	n.cancel()
	n.running.Wait()
}

func (n *network) set(state routeState, routes ...route) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range routes {
		n.states[r] = state
	}
	close(n.changed)
	n.changed = make(chan struct{})
}

// await reports whether the route came to be in that state before ctx ended.
func (n *network) await(ctx context.Context, r route, want routeState) bool {
	for ctx.Err() == nil {
		n.mu.Lock()
		state, changed := n.states[r], n.changed
		n.mu.Unlock()
		if state == want {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// proxy returns the ports at which from is to reach to.
func (n *network) proxy(from, to *Member) (ports PeerPorts, err error) {
	if ports.Quorum, err = n.listen(route{from, to}, to.Ports.Quorum); err == nil {
		ports.Election, err = n.listen(route{from, to}, to.Ports.Election)
	}
	return ports, err
}

func (n *network) listen(r route, target string) (port string, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.ctx, func() { listener.Close() })
	n.running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			n.running.Go(func() { n.relay(r, conn, target) })
		}
	})
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

func (n *network) relay(r route, dialler *net.TCPConn, port string) {
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { dialler.Close() })
	n.running.Go(func() {
		n.await(ctx, r, cut)
		cancel()
	})

	// A ZooKeeper leader opens its quorum port late. Its learners would try again, but here they see no refusal.
	in, tries := io.Reader(dialler), 5
	if port == r.to.Ports.Election {
		in, tries = hideDialBack(dialler), 1
	}
	if !n.await(ctx, r, open) {
		return
	}
	target, err := net.Dial("tcp", "127.0.0.1:"+port)
	for ; err != nil && tries > 1; tries-- {
		time.Sleep(100 * time.Millisecond)
		target, err = net.Dial("tcp", "127.0.0.1:"+port)
	}
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { target.Close() })
	var back sync.WaitGroup
	back.Go(func() { n.carry(ctx, route{r.to, r.from}, dialler, target) })
	n.carry(ctx, r, target.(*net.TCPConn), in)
	back.Wait()
}

func (n *network) carry(ctx context.Context, r route, dst *net.TCPConn, src io.Reader) {
	buf := make([]byte, 64<<10)
	for {
		size, err := src.Read(buf)
		if !n.await(ctx, r, open) {
			return
		}
		if _, writeErr := dst.Write(buf[:size]); writeErr != nil {
			return
		}
		if err != nil {
			_ = dst.CloseWrite() // fails only if dst has gone as well
			return
		}
	}
}

// hideDialBack puts a wildcard in place of the address in an election header. The target then dials back to
// the address in its own zoo.cfg, which is a proxy's, and not directly.
func hideDialBack(dialler io.Reader) io.Reader {
	const versionAndIDBytes, maxAddressBytes = 16, 2048
	r, header := bufio.NewReader(dialler), make([]byte, versionAndIDBytes)
	_, err := io.ReadFull(r, header)
	if err == nil {
		_, err = proto.ReadBuffer(r, maxAddressBytes)
	}
	if err != nil {
		return r
	}
	return io.MultiReader(bytes.NewReader(proto.AppendString(header, "0.0.0.0:1")), r)
}
