package peer

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/proto"
)

// deafen makes a socket drop every packet, as a host does that has lost power.
func deafen(s *socket) {
	raw, err := s.Conn.(syscall.Conn).SyscallConn()
	must(s.t, err)
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	must(s.t, raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll)
	}))
	must(s.t, err)
}

func TestDeadElectionConnectionIsNoticed(t *testing.T) {
	t.Parallel()
	m := members(loopback, loopback, loopback, loopback)
	n, at := start(t, m, 1), peerOf(m, 1).Election()
	call(t, at, helloFrom(m, 4))
	n.wantLinks("4 up")
	idle := call(t, at, helloFrom(m, 2))
	n.wantLinks("2 up")
	busy := call(t, at, helloFrom(m, 3))
	n.wantLinks("3 up")
	deafen(idle)
	deafen(busy)
	n.Notify(3, &proto.Notification{})
	eventually(t, "both down", func() bool { return !n.isUp(2) && !n.isUp(3) })
	if !n.isUp(4) {
		t.Error("a quiet, live connection was dropped too")
	}
}
