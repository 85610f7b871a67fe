//go:build interop

package differential

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// With 3.8.0 the random run never puts two modes of watch on one path. This tries every combination.
func TestWatchModesCoexist(t *testing.T) {
	c, err := client.Dial(startPaddock(t, false))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Drop()
	ask := func(q request, want proto.Code) {
		if reply, err := c.Call(q.op, q.body(0)); err != nil || reply.Code != want {
			t.Fatalf("%v gave %v, %v; want %v", q, reply.Code, err, want)
		}
	}
	types := []int32{proto.WatchTypeData, proto.WatchTypePersistent, proto.WatchTypeRecursive}
	for _, removed := range append(types, proto.WatchTypeChildren) {
		for subset := range 1 << len(types) {
			name, err := c.Create("/n", nil, proto.ModePersistentSequential)
			if err != nil {
				t.Fatal(err)
			}
			path, has := []byte(name), map[int32]bool{}
			for i, kind := range slices.Backward(types) {
				if has[kind] = subset>>i&1 == 1; has[kind] && kind == proto.WatchTypeData {
					ask(request{op: proto.OpGetData, path: path, watch: true}, proto.OK)
				} else if has[kind] {
					ask(request{op: proto.OpAddWatch, path: path, kind: kind - proto.WatchTypePersistent}, proto.OK)
				}
			}
			code := proto.NoWatcher
			if has[removed] {
				code = proto.OK
			}
			ask(request{op: proto.OpCheckWatches, path: path, kind: removed}, code)
			ask(request{op: proto.OpRemoveWatches, path: path, kind: removed}, code)
			has[removed] = false
			for change := range 2 {
				c.Events = nil
				ask(write(proto.Write{Op: proto.OpSetData, Path: path, Version: proto.AnyVersion}), proto.OK)
				want := 0
				if slices.ContainsFunc(types, func(kind int32) bool { return has[kind] }) {
					want = 1
				}
				if len(c.Events) != want {
					t.Errorf("with watches %v, change %d gave the events %v, want %d", has, change, c.Events, want)
				}
				has[proto.WatchTypeData] = false
			}
		}
	}
}
