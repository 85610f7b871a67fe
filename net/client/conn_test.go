package client_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

var granted = proto.ConnectResponse{TimeoutMs: 4000, Session: 7, Password: proto.Password{1, 2, 3}, HasReadOnly: true}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve accepts one connection, reads size bytes from it and writes answer. The test then plays the server.
func serve(t *testing.T, size int, answer []byte, hangUp bool) (addr string, accepted func() (net.Conn, []byte)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var peer net.Conn
	opening, done := make([]byte, size), make(chan error, 1)
	go func() {
		defer listener.Close()
		var err error
		if peer, err = listener.Accept(); err == nil {
			_, _ = io.ReadFull(peer, opening)
			if _, err = peer.Write(answer); hangUp {
				err = peer.Close()
			}
		}
		done <- err
	}()
	return listener.Addr().String(), func() (net.Conn, []byte) {
		must(t, <-done)
		t.Cleanup(func() { _ = peer.Close() })
		return peer, opening
	}
}

const helloBytes = proto.LengthBytes + 45

func connect(t *testing.T) (*client.Conn, net.Conn) {
	addr, accepted := serve(t, helloBytes, granted.Append(nil), false)
	c, err := client.Dial(addr)
	must(t, err)
	t.Cleanup(c.Drop)
	peer, _ := accepted()
	return c, peer
}

func send(t *testing.T, peer net.Conn, frames ...[]byte) {
	_, err := peer.Write(slices.Concat(frames...))
	must(t, err)
}

func TestFailedHandshakes(t *testing.T) {
	for want, answer := range map[error][]byte{
		client.ErrRefused:  nil,
		client.ErrExpired:  new(proto.ConnectResponse).Append(nil),
		proto.ErrMalformed: {0xff, 0, 0, 0},
	} {
		addr, _ := serve(t, helloBytes, answer, true)
		if _, err := client.Dial(addr); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestResumeCarriesTheSessionAndLastZxid(t *testing.T) {
	c, peer := connect(t)
	send(t, peer, proto.AppendReply(nil, 1, 42, proto.OK, nil))
	must(t, c.Delete("/a", 0))

	addr, accepted := serve(t, helloBytes, granted.Append(nil), true)
	resumed, err := c.Resume(addr)
	must(t, err)
	defer resumed.Drop()
	_, opening := accepted()
	hello, err := proto.ParseConnectRequest(opening[proto.LengthBytes:])
	must(t, err)
	if hello.LastZxidSeen != 42 || hello.Session != 7 || !bytes.Equal(hello.Password, granted.Password[:]) {
		t.Errorf("sent %+v", hello)
	}
}

func TestCallsKeepEventsAndReportCodes(t *testing.T) {
	c, peer := connect(t)
	send(t, peer,
		proto.AppendEvent(nil, 5, proto.EventDeleted, []byte("/a")),
		proto.AppendReply(nil, 1, 5, proto.NoNode, nil),
		proto.AppendReply(nil, 2, 5, proto.OK, []byte{0}),
		proto.AppendReply(nil, 9, 5, proto.OK, nil))
	if _, _, err := c.Get("/a"); !errors.Is(err, proto.NoNode) {
		t.Errorf("got %v, want NoNode", err)
	}
	if want := []client.Event{{Zxid: 5, Type: proto.EventDeleted, Path: "/a"}}; !slices.Equal(c.Events, want) {
		t.Errorf("events %v, want %v", c.Events, want)
	}
	if _, err := c.Children("/a"); !errors.Is(err, proto.ErrMalformed) {
		t.Errorf("a short body gave %v", err)
	}
	if err := c.Sync(); err == nil || !strings.Contains(err.Error(), "xid 9 came when 3 was due") {
		t.Errorf("a stray reply gave %v", err)
	}
}

func TestNextSurvivesATimeoutInsideAFrame(t *testing.T) {
	c, peer := connect(t)
	frame := proto.AppendReply(nil, 1, 2, proto.OK, []byte("body"))
	c.Patience = 5 * time.Millisecond
	for _, piece := range [][]byte{frame[:2], frame[2:9]} {
		send(t, peer, piece)
		if _, err := c.Next(); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v, want a timeout", err)
		}
	}
	send(t, peer, frame[9:])
	must(t, peer.Close())
	c.Patience = client.DefaultTimeout
	if reply, err := c.Next(); err != nil || reply.Zxid != 2 || string(reply.Body) != "body" {
		t.Errorf("got %+v, %v", reply, err)
	}
	if _, err := c.Next(); !client.Closed(err) {
		t.Errorf("got %v, want a closed connection", err)
	}
}

func TestWord(t *testing.T) {
	addr, accepted := serve(t, 4, []byte("imok"), true)
	answer, err := client.Word(addr, "ruok", client.DefaultTimeout)
	if _, asked := accepted(); err != nil || string(asked) != "ruok" || answer != "imok" {
		t.Errorf("asked %q, got %q, %v", asked, answer, err)
	}
}
