package engine

import (
	"bytes"

	"github.com/paddock-zk/paddock/proto"
)

// localConfigVersion is the version of /zookeeper/config when a server has filled it by itself.
const localConfigVersion = -1

// SetConfig shows this server's membership text in /zookeeper/config, without a transaction. Empty text
// takes it out again, which leaves the node as a standalone server has it. Only the writer may call it.
func (t *Tree) SetConfig(text []byte) {
	k := t.key([]byte(configPath))
	n := t.find(k)
	change := proto.Change{Data: text, Version: localConfigVersion}
	if len(text) == 0 {
		if n.version != localConfigVersion {
			return // what is there came from a transaction, if from anywhere
		}
		change = proto.Change{Data: []byte{}}
	}
	if n.version == change.Version && n.mzxid == 0 && bytes.Equal(n.data(), text) {
		return
	}
	t.txnMu.Lock()
	defer t.txnMu.Unlock()
	t.stripes[k.stripe].mu.Lock()
	defer t.stripes[k.stripe].mu.Unlock()
	t.addUsage(n.siblings, usage{bytes: int64(len(text) - n.dataBytes())})
	t.replaceData(k, n, &proto.TxnHeader{TimeMs: n.mtime}, &change)
	t.notify(k, n, proto.EventDataChanged, t.Zxid())
}
