package main

import (
	"errors"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
)

func TestWrongFramesAreNoticed(t *testing.T) {
	ns := flatNodes("/root")
	data := func(n int, version int32) []byte {
		return proto.AppendStat(proto.AppendBytes(nil, ns.value(n, 0)), &proto.Stat{Version: version, DataLength: usualValueBytes})
	}
	reply := func(xid int32, zxid proto.Zxid, code proto.Code, body []byte) []byte {
		return proto.AppendReply(nil, xid, zxid, code, body)
	}
	event := func(n int) []byte { return proto.AppendEvent(nil, 5, proto.EventDataChanged, ns.path(n)) }
	take := func(frames []byte) error {
		c, gets := &conn{session: &client.Conn{LastZxid: 5}, unread: frames}, ns.gets(1, 0)
		expectEvents(c, ns, 0, 1)
		for c.hasFrame() {
			header, err := c.next()
			if err == nil && header.Xid != proto.XidEvent {
				err = c.checkReply(&gets, 0, 1, header)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := take(append(event(0), reply(1, 5, proto.OK, data(0, 0))...)); err != nil {
		t.Errorf("right frames: %v", err)
	}
	for name, frames := range map[string][]byte{
		"xid":            reply(2, 5, proto.OK, data(0, 0)),
		"zxid":           reply(1, 4, proto.OK, data(0, 0)),
		"code":           reply(1, 5, proto.NoNode, nil),
		"value":          reply(1, 5, proto.OK, data(1, 0)),
		"version":        reply(1, 5, proto.OK, data(0, 1)),
		"length":         reply(1, 5, proto.OK, append(data(0, 0), 0)),
		"event":          event(1),
		"repeated event": append(event(0), event(0)...),
	} {
		if err := take(frames); !errors.Is(err, bench.ErrWrong) {
			t.Errorf("%s: gave %v", name, err)
		}
	}
}
