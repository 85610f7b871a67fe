package front

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/session"
)

const (
	// writeSlice is how often a blocked write looks up to see whether it should go on.
	writeSlice = 100 * time.Millisecond
	// lingerTimeout is how long a closing connection's input is read and dropped. Closing with input
	// unread resets the connection, which can cost the client the last reply.
	lingerTimeout = time.Second
)

// park moves the link to a goroutine, which sends out from byte sent on and then does next. The caller,
// on the loop, must close the loop's side of the socket.
func (l *link) park(out *proto.Buffer, sent int, next session.Next) {
	l.loop.Store(nil) // even if this fails: nothing may be delivered behind output that was dropped
	fd, err := l.socket.Dup()
	if err != nil {
		l.front.opts.Logger.Warn("closing a connection that cannot be paused", "client", l.remote, "cause", err)
		out.Release()
		return
	}
	l.socket.SetContext(nil)
	go func() {
		file := os.NewFile(uintptr(fd), "client")
		enrolled := l.runParked(file, out, sent, next)
		file.Close()
		if !enrolled {
			l.socketClosed()
		}
	}()
}

// runParked serves the link until it is back on a loop, or has ended.
func (l *link) runParked(file *os.File, out *proto.Buffer, sent int, next session.Next) (enrolled bool) {
	for {
		l.conn.SetUnread(true)
		ok := out == nil || l.write(file, out.B[sent:])
		out.Release()
		switch {
		case !ok:
			l.end()
			return false
		case next == session.Close:
			l.end()
			l.linger(file)
			return false
		case next == session.Wait:
			// The turn that asked to wait may have been taken on the loop, and its wake sent there.
			if !l.isWoken() {
				<-l.nudge
			}
		case next == session.Read:
			if l.unpark(file) {
				return true
			}
		}
		l.clearWoken()
		out, next = l.conn.Serve(nil, false)
		sent = 0
	}
}

func (l *link) unpark(file *os.File) bool {
	l.conn.SetUnread(false)
	err := l.front.enrol(l, func() (net.Conn, error) {
		socket, err := net.FileConn(file)
		if tcp, ok := socket.(*net.TCPConn); ok && !l.front.opts.KeepAlive {
			_ = tcp.SetKeepAlive(false) // FileConn has turned it on
		}
		return socket, err
	})
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		l.conn.SetUnread(true)
		time.Sleep(retryDelay)
	} else if err != nil {
		l.conn.Disconnect()
	}
	return err == nil
}

// write sends data, and gives up on a client that takes none of it for a whole session timeout. Such
// a client is not being read either, so nothing else would ever end its session.
func (l *link) write(file *os.File, data []byte) bool {
	patience := l.conn.Timeout()
	if patience == 0 {
		patience = handshakeTimeout
	}
	for stalled := time.Duration(0); len(data) > 0; {
		_ = file.SetWriteDeadline(time.Now().Add(writeSlice)) // a socket always supports deadlines
		n, err := file.Write(data)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) || l.conn.Disconnected() {
			return false
		}
		if data = data[n:]; n > 0 {
			stalled = 0
		} else if stalled += writeSlice; stalled > patience { // counted in slices, so a pause of ours is not
			l.front.opts.Logger.Warn("closing a connection that has read nothing for its whole session timeout",
				"client", l.remote, "timeout", patience)
			return false
		}
	}
	return true
}

// linger ends the output, and waits briefly for the client to close its side.
func (l *link) linger(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil && !l.front.closing.Load() {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
		_ = file.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, file)
	}
}
