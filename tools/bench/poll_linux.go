package bench

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The loop's system calls are raw, which hides them from Go's scheduler. Otherwise its monitor thread takes
// the loop's processor away during each wait, and then wakes every 20 µs, at the server's expense. No call
// blocks for more than idleMs, and the signal that preempts a goroutine ends a wait early.

func read(fd int, buf []byte) (int, error) { return transfer(unix.SYS_READ, fd, buf) }

func write(fd int, buf []byte) (int, error) { return transfer(unix.SYS_WRITE, fd, buf) }

func transfer(call uintptr, fd int, buf []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// A poller finds the sessions that can read, or write what they still hold. Its zero value is ready to use.
// On Linux it is epoll, which takes less CPU than poll(2) when many sessions each have one request in flight.
type poller struct {
	fd              int
	alarm           int    // a timerfd, or 0 until one is needed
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

// alarmEvent stands for the alarm where an event has a session's index.
const alarmEvent = -1

// setAlarm ends a wait after the given time, which epoll's own timeout would round to a millisecond.
func (p *poller) setAlarm(after time.Duration) (err error) {
	if p.alarm == 0 {
		if p.alarm, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err != nil {
			return err
		}
		// Edge-triggered, so the timer need not be read.
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: alarmEvent}
		if err = unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, p.alarm, &event); err != nil {
			return err
		}
	}
	when := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}
	return unix.TimerfdSettime(p.alarm, 0, &when, nil)
}

func (p *poller) wait() ([]*session, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
		uintptr(p.fd), uintptr(unsafe.Pointer(&p.events[0])), uintptr(len(p.events)), idleMs, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	p.ready = p.ready[:0]
	for _, event := range p.events[:n] {
		if event.Fd != alarmEvent {
			p.ready = append(p.ready, p.sessions[event.Fd])
		}
	}
	return p.ready, nil
}

func (p *poller) close() {
	if p.alarm > 0 {
		_ = unix.Close(p.alarm)
	}
	if len(p.sessions) > 0 {
		_ = unix.Close(p.fd)
	}
}
