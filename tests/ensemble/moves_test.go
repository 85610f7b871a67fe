package ensemble

import (
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tests/rig"
)

// Were it left open, it could take the answer to a request of its successor, with the same xid, for its own.
func TestAMovedSessionsOldConnectionClosesUnasked(t *testing.T) {
	t.Parallel()
	_, followers := rig.StartEnsemble(t, 3).Roles()
	old := dial(t, followers[0])
	moved := resume(t, old, followers[1])
	if reply, err := old.Next(); !client.Closed(err) {
		t.Errorf("the old connection got %+v, %v", reply, err)
	}
	wantServed(t, moved)
}
