package standalone

import (
	"fmt"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

// awaitAdmission waits until a new session is accepted.
func awaitAdmission(t *testing.T, addr string) {
	t.Helper()
	eventually(t, "a new connection to be accepted", func() bool {
		c, err := client.Dial(addr)
		return err == nil && c.Close() == nil
	})
}

func TestConnectionLimits(t *testing.T) {
	for key, limit := range map[string]func(*config.Config){
		"maxClientCnxns": func(cfg *config.Config) { cfg.MaxClientCnxns = 2 },
		"maxCnxns":       func(cfg *config.Config) { cfg.MaxCnxns = 2 },
	} {
		t.Run(key, func(t *testing.T) {
			s := serve(t, limit)
			first, second := dial(t, s.Addr), dial(t, s.Addr)
			third := dialRaw(t, s.Addr)
			wantClosed(t, third)
			awaitLine(t, s, "refusing a connection", key, "limit=2", from(third))
			wantServed(t, first)
			second.Drop()
			awaitAdmission(t, s.Addr)
		})
	}
}

func TestRefusalsAreLoggedAtABoundedRate(t *testing.T) {
	s := serve(t, func(cfg *config.Config) { cfg.MaxClientCnxns = 1 })
	c := dial(t, s.Addr)
	start, refused := time.Now(), 0
	eventually(t, "a line that counts those left out", func() bool {
		socket := dialRaw(t, s.Addr)
		defer socket.Close()
		wantClosed(t, socket)
		refused++
		return len(rig.Lines(s.Log(), "suppressed=")) > 0
	})
	lines := len(rig.Lines(s.Log(), "maxClientCnxns"))
	if allowed := 20 + int(time.Since(start).Seconds()); lines > allowed {
		t.Errorf("%d refusals made %d lines, and %d are allowed", refused, lines, allowed)
	}
	awaitLine(t, s, fmt.Sprintf("suppressed=%d\n", refused-lines))

	send(t, c.Socket(), int32s(-1))
	awaitLine(t, s, "jute.maxbuffer", from(c.Socket())) // the flood hides no other kind
}

func TestAClientAheadOfTheServerIsRefused(t *testing.T) {
	s := serve(t)
	c := dial(t, s.Addr)
	wantServed(t, c)
	seen := c.LastZxid
	_, err := client.Connect(s.Addr, proto.ConnectRequest{LastZxidSeen: seen + 1})
	wantError(t, err, client.ErrRefused)
	c.LastZxid++
	_, err = c.Resume(s.Addr)
	wantError(t, err, client.ErrRefused)
	lines := rig.Lines(s.Log(), "client=127.0.0.1:", "clientZxid="+(seen+1).String(), "serverZxid="+seen.String())
	if len(lines) != 2 {
		t.Errorf("want two refusals with both zxids in:\n%s", s.Log())
	}
	wantServed(t, c)
}

func TestAConnectionWithoutAHandshakeIsClosed(t *testing.T) {
	if testing.Short() {
		t.Skip("takes the ten seconds of the limit")
	}
	t.Parallel()
	s := serve(t)
	c, silent := dial(t, s.Addr), dialRaw(t, s.Addr)
	wantClosed(t, silent)
	awaitLine(t, s, "no handshake", "limit=10s", from(silent))
	wantServed(t, c)
}
