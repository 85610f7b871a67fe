package sim

import (
	"github.com/paddock-zk/paddock/proto"
)

const lockPath = "/lock"

var paths = []string{"/a", "/b", "/a/c"}

// nextData returns data that no other write has: the client's next serial, its host, and padding.
func (c *client) nextData(padBytes int) []byte {
	c.serial++
	return append(proto.AppendInt64(proto.AppendInt32(nil, c.serial), c.host), make([]byte, padBytes)...)
}

func serialOf(data []byte) int32 {
	r := proto.NewReader(data)
	return r.Int32()
}

func change(op proto.Op, path string, data []byte) *proto.Write {
	return &proto.Write{Op: op, Path: []byte(path), Data: data, ACL: proto.OpenACL, Version: proto.AnyVersion}
}

func (c *client) write(w *proto.Write) *request {
	return c.send(&request{op: w.Op, path: string(w.Path), data: w.Data}, w.Append(nil))
}

func (c *client) create(path string) *request {
	return c.write(change(proto.OpCreate, path, c.nextData(0)))
}

func (c *client) set(path string, padBytes int) *request {
	return c.write(change(proto.OpSetData, path, c.nextData(padBytes)))
}

func (c *client) setBoth(first, second string) {
	data := c.nextData(0)
	body := change(proto.OpSetData, first, data).Append(proto.AppendStepRequest(nil, proto.OpSetData))
	body = change(proto.OpSetData, second, data).Append(proto.AppendStepRequest(body, proto.OpSetData))
	c.send(&request{op: proto.OpMulti, path: first, data: data}, proto.AppendStepsEnd(body))
}

func (c *client) get(path string) *request {
	return c.send(&request{op: proto.OpGetData, path: path}, proto.AppendBool(proto.AppendString(nil, path), false))
}

func (c *client) sync() *request {
	return c.send(&request{op: proto.OpSync}, proto.AppendString(nil, "/"))
}

// lock tries to take the lock, and also finds one that an unanswered try has left it.
func (c *client) lock() *request {
	create := change(proto.OpCreate, lockPath, c.nextData(0))
	create.Mode, c.lockRequestIsOpen = proto.ModeEphemeral, true
	c.write(create)
	r := c.get(lockPath)
	r.then = func(r *request) {
		if c.lockRequestIsOpen, c.holdsLock = false, r.stat.EphemeralOwner == c.session.id; c.holdsLock {
			c.w.reached["lock"]++
		}
	}
	return r
}

func (c *client) unlock() {
	c.holdsLock = false
	c.write(change(proto.OpDelete, lockPath, nil))
}

// workAtRandom sends a few requests without waiting, and now and then leaves its server or its session.
func (c *client) workAtRandom() {
	w := c.w
	for n := pick(w.rand, 0, 0, 1, 1, 2, 6); n > 0 && len(c.pending) < 16; n-- {
		switch path, roll := pick(w.rand, paths...), w.rand.IntN(20); {
		case roll < 6:
			c.set(path, pick(w.rand, 0, 0, 0, sectorBytes+100))
		case roll < 9:
			c.create(path)
		case roll < 10:
			c.write(change(proto.OpDelete, path, nil))
		case roll < 12:
			c.setBoth(path, pick(w.rand, paths...))
		case roll < 14:
			c.get(path)
		case roll < 17:
			c.sync()
			c.get(path)
		case c.lockRequestIsOpen:
		case !c.holdsLock:
			c.lock()
		case w.oneIn(3):
			c.unlock()
		}
	}
	switch w.rand.IntN(150) {
	case 0, 1, 2, 3, 4:
		c.disconnect()
	case 5:
		c.asleepUntil = w.now + w.upTo(2*c.timeout)
	case 6:
		c.holdsLock, c.lockRequestIsOpen, c.session.closing = false, true, true
		for _, r := range c.pending {
			r.then = nil
		}
		c.send(&request{op: proto.OpCloseSession}, nil)
	}
}
