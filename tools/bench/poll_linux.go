package bench

import "golang.org/x/sys/unix"

// A poller finds the sessions that can read, or write what they still hold. Its zero value is ready to use.
// On Linux it is epoll, which takes less CPU than poll(2) when many sessions each have one request in flight.
type poller struct {
	fd              int
	writing         []bool // by session index: whether epoll reports room to write
	events          []unix.EpollEvent
	sessions, ready []*session
}

func (p *poller) add(s *session) (err error) {
	if len(p.sessions) == 0 {
		if p.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
			return err
		}
	}
	p.sessions, p.writing, p.events = append(p.sessions, s), append(p.writing, false), append(p.events, unix.EpollEvent{})
	return p.control(unix.EPOLL_CTL_ADD, s)
}

// update follows a change in what s waits for.
func (p *poller) update(s *session) error {
	if s.closed {
		return p.control(unix.EPOLL_CTL_DEL, s)
	}
	if writing := len(s.out) > 0; writing != p.writing[s.index] {
		p.writing[s.index] = writing
		return p.control(unix.EPOLL_CTL_MOD, s)
	}
	return nil
}

func (p *poller) control(op int, s *session) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.index)}
	if p.writing[s.index] {
		event.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(p.fd, op, s.fd, &event)
}

func (p *poller) wait() ([]*session, error) {
	n, err := unix.EpollWait(p.fd, p.events, idleMs)
	if err != nil {
		return nil, err
	}
	p.ready = p.ready[:0]
	for _, event := range p.events[:n] {
		p.ready = append(p.ready, p.sessions[event.Fd])
	}
	return p.ready, nil
}

func (p *poller) close() {
	if len(p.sessions) > 0 {
		_ = unix.Close(p.fd)
	}
}
