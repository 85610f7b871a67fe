package server

import "testing"

func TestTheHeapGetsWhatTheTreeLeavesOfAContainer(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		tree, live, room int64
		tight            bool
	}{
		{0, 10 * mb, 900 * mb, false},
		{700 * mb, 100 * mb, 200 * mb, false},
		{800 * mb, 100 * mb, 126 * mb, true},
		{2000 * mb, 100 * mb, 126 * mb, true},
	} {
		if room, tight := heapRoom(1000*mb, c.tree, c.live); room != c.room || tight != c.tight {
			t.Errorf("%+v: got %d, %t", c, room, tight)
		}
	}
}
