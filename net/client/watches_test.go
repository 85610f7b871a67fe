package client

import (
	"fmt"
	"maps"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

func TestManyWatchesAreRestoredInSmallRequests(t *testing.T) {
	held, restored := watches{}, watches{}
	for i := range 20_000 {
		held[watch{watchKind(i) % watchKinds, fmt.Sprintf("/%0100d", i)}] = struct{}{}
	}
	for _, body := range held.restore(7) {
		r := proto.NewReader(body)
		if seen := r.Int64(); seen != 7 || len(body) > 2*restoreBatchBytes {
			t.Fatalf("a request has %d bytes and the zxid %d", len(body), seen)
		}
		for kind := range watchKinds {
			for path := range r.Strings().All {
				restored[watch{kind, string(path)}] = struct{}{}
			}
		}
	}
	if !maps.Equal(held, restored) {
		t.Errorf("%d watches were restored, and are not the %d held", len(restored), len(held))
	}
}
