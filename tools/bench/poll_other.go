//go:build !linux

package bench

import (
	"time"

	"golang.org/x/sys/unix"
)

var read, write = unix.Read, unix.Write

// A poller finds the sessions that can read, or write what they still hold. Its zero value is ready to use.
type poller struct {
	fds             []unix.PollFd // by session index
	alarm           time.Time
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

// setAlarm ends a wait after the given time, rounded up to a millisecond.
func (p *poller) setAlarm(after time.Duration) error {
	p.alarm = time.Now().Add(after)
	return nil
}

func (p *poller) wait() ([]*session, error) {
	timeoutMs := idleMs
	if !p.alarm.IsZero() {
		left := time.Until(p.alarm)
		if left <= 0 {
			p.alarm = time.Time{}
		}
		timeoutMs = min(max(int((left+time.Millisecond-1)/time.Millisecond), 0), idleMs)
	}
	if _, err := unix.Poll(p.fds, timeoutMs); err != nil {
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
