//go:build !linux

package bench

import "golang.org/x/sys/unix"

var read, write = unix.Read, unix.Write

// A poller finds the sessions that can read, or write what they still hold. Its zero value is ready to use.
type poller struct {
	fds             []unix.PollFd // by session index
	sessions, ready []*session
}

func (p *poller) add(s *session) error {
	p.fds = append(p.fds, unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN})
	p.sessions = append(p.sessions, s)
	return nil
}

// update follows a change in what s waits for.
func (p *poller) update(s *session) error {
	switch fd := &p.fds[s.index]; {
	case s.closed:
		fd.Fd = -1
	case len(s.out) > 0:
		fd.Events = unix.POLLIN | unix.POLLOUT
	default:
		fd.Events = unix.POLLIN
	}
	return nil
}

func (p *poller) wait() ([]*session, error) {
	if _, err := unix.Poll(p.fds, idleMs); err != nil {
		return nil, err
	}
	p.ready = p.ready[:0]
	for i, fd := range p.fds {
		if fd.Revents != 0 {
			p.ready = append(p.ready, p.sessions[i])
		}
	}
	return p.ready, nil
}

func (p *poller) close() {}
