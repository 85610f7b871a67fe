package peer

import (
	"cmp"
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged ends the connection when sent data has gone unacknowledged for d. Keep-alive does not
// cover that case, and retransmission goes on for a quarter of an hour.
func limitUnacknowledged(conn *net.TCPConn, d time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(d.Milliseconds()))
	})
	return cmp.Or(controlErr, err)
}
