package front

import (
	"errors"
	"net"
	"os"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"
)

// A bell calls a loop's attention. It is a socket pair, so it takes its place among the sockets that are
// ready. gnet's own tasks will not do: it polls only when none is left, and a task cannot wait for a poll.
type bell struct{ fd int }

// hangBell gives a loop one end of a new bell, with the bell as its context.
func hangBell(loop *gnet.Client) (*bell, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(fds[0])
	b, file := &bell{fds[0]}, os.NewFile(uintptr(fds[1]), "bell")
	defer file.Close()
	heard, err := net.FileConn(file)
	if err == nil {
		_, err = loop.EnrollContext(heard, b)
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

var stroke = []byte{0}

// ring never blocks, since a bell is not rung again until it has been answered.
func (b *bell) ring() {
	for {
		if _, err := unix.Write(b.fd, stroke); !errors.Is(err, unix.EINTR) {
			return // any other error means that the loop has stopped
		}
	}
}

func (b *bell) close() { _ = unix.Close(b.fd) }
