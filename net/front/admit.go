package front

import (
	"math"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// reservedDescriptors are kept from clients, beyond five for each loop. The log, snapshots and parking
// need descriptors, and must not fail because connections took them all.
const reservedDescriptors = 32

func (f *Front) socketBudget() (budget int64, limit uint64) {
	var rlimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &rlimit) != nil {
		return math.MaxInt64, 0
	}
	return int64(min(rlimit.Cur, math.MaxInt32)) - reservedDescriptors - 5*int64(len(f.loops)), rlimit.Cur
}

// admit returns the link for a new connection, or logs why there is none and returns nil.
func (f *Front) admit(remote netip.AddrPort) *link {
	remote = netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port())
	budget, descriptors := f.socketBudget()
	f.mu.Lock()
	defer f.mu.Unlock()
	switch log := f.opts.Logger; {
	case f.closing.Load():
	case f.opts.MaxPerAddress > 0 && f.byAddress[remote.Addr()] >= f.opts.MaxPerAddress:
		log.Warn("refusing a connection: too many from this address; raise maxClientCnxns to allow more",
			"client", remote, "limit", f.opts.MaxPerAddress)
	case f.opts.MaxTotal > 0 && len(f.links) >= f.opts.MaxTotal:
		log.Warn("refusing a connection: too many in all; raise maxCnxns to allow more",
			"client", remote, "limit", f.opts.MaxTotal)
	case f.sockets.Load() >= budget:
		log.Warn("refusing a connection: too many open files; raise the descriptor limit (ulimit -n) to allow more",
			"client", remote, "limit", descriptors)
	default:
		l := &link{front: f, remote: remote, nudge: make(chan struct{}, 1)}
		l.conn = f.service.NewConn(remote, l.wake)
		l.handshake = time.AfterFunc(handshakeTimeout, l.checkHandshake)
		f.links[l] = struct{}{}
		f.byAddress[remote.Addr()]++
		f.sockets.Add(1)
		f.running.Add(1)
		return l
	}
	return nil
}

func (f *Front) dismiss(l *link) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.links, l)
	if f.byAddress[l.remote.Addr()]--; f.byAddress[l.remote.Addr()] == 0 {
		delete(f.byAddress, l.remote.Addr())
	}
}
