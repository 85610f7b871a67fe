package standalone

import (
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
)

func TestContainersAndTTLNodesAreReaped(t *testing.T) {
	t.Parallel()
	fs := twin.New(1)
	s := serveOn(t, fs, func(cfg *config.Config) {
		cfg.ExtendedTypes, cfg.ContainerCheckInterval = true, 10*time.Millisecond
	})
	c := dial(t, s.Addr)
	add := func(op proto.Op, mode proto.CreateMode, path string, ttl time.Duration) {
		w := proto.Write{Op: op, Mode: mode, Path: []byte(path), ACL: proto.OpenACL, TTLMs: ttl.Milliseconds()}
		xid := c.Queue(op, w.Append(nil))
		must(t, c.Flush())
		await(t, c, xid)
	}
	for _, path := range []string{"/unused", "/occupied", "/emptied", "/emptied/inner"} {
		add(proto.OpCreateContainer, proto.ModeContainer, path, 0)
	}
	const ttl = time.Second
	add(proto.OpCreateTTL, proto.ModeTTL, "/young", time.Hour)
	add(proto.OpCreateTTL, proto.ModeTTL, "/parent", ttl)
	for _, path := range []string{"/parent/child", "/occupied/child", "/emptied/inner/child"} {
		create(t, c, path, nil, proto.ModePersistent)
	}
	must(t, c.Delete("/emptied/inner/child", proto.AnyVersion))
	created := time.Now()
	add(proto.OpCreateTTL, proto.ModeTTL, "/brief", ttl)

	eventually(t, "the TTL node to go", func() bool { return !exists(t, c, "/brief") })
	if age := time.Since(created); age < ttl {
		t.Errorf("it went after %v", age)
	}
	eventually(t, "the emptied containers to go", func() bool { return !exists(t, c, "/emptied") })

	must(t, s.Stop())
	c = dial(t, serveOn(t, fs.Crash()).Addr)
	for path, want := range map[string]bool{
		"/unused": true, "/occupied": true, "/young": true, "/parent": true, "/emptied": false, "/brief": false,
	} {
		if exists(t, c, path) != want {
			t.Errorf("after a restart %s should exist: %v", path, want)
		}
	}
}
