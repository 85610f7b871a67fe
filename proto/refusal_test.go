package proto

import "testing"

// ZooKeeper refuses some writes as it decodes them, and answers others as failed steps. Clients can tell.
func TestWritesRefusedWhileDecoding(t *testing.T) {
	path := []byte("/a")
	for _, test := range []struct {
		write          Write
		alone, inMulti bool
	}{
		{Write{Op: OpCreate, Path: path, ACL: OpenACL}, false, false},
		{Write{Op: OpCreate, Path: path, ACL: OpenACL, Mode: 7}, false, true},
		{Write{Op: OpCreate2, Path: path, ACL: OpenACL, Mode: ModeTTL}, false, true},
		{Write{Op: OpCreateTTL, Path: path, ACL: OpenACL, Mode: 7}, false, false},
		{Write{Op: OpSetData}, false, true},
		{Write{Op: OpDeleteContainer}, true, true},
	} {
		var got Write
		alone := NewReader(test.write.Append(nil))
		alone.Write(test.write.Op, &got)
		inMulti := NewReader(test.write.Append(AppendStepRequest(nil, test.write.Op)))
		inMulti.WriteStep(&got)
		if alone.failed != test.alone || inMulti.failed != test.inMulti {
			t.Errorf("%+v: refused alone %t, in a multi %t", test.write, alone.failed, inMulti.failed)
		}
	}
}
