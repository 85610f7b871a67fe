package quorum

import (
	"math"

	"github.com/paddock-zk/paddock/proto"
)

// Paddock peers recognise each other by extra bytes in FOLLOWERINFO and LEADERINFO, which ZooKeeper
// ignores. Between them ACK and COMMIT are cumulative, observers are sent proposals like followers, and
// these packets exist:
//
//	Proposals   zxid: the last      data: a batch
//	Requests                        data: session int64 | request frames     authinfo: the identities
//	Heartbeat   zxid: the round     data: a heartbeat or its answer
//	Copy        zxid: its start     a snapshot and the log above its start replace the learner's data
//	CopyData                        data: the next bytes of the snapshot
//	CopyAck                         the oldest CopyData is written
//	Diverged    zxid: where         the learner's tree differs from the majority's
//	Foreign                         the learner's data belongs to another history
//	Moved                           data: session int64, which has connected to another server
const (
	zooKeeperProtocol int32 = 0x10000
	extensionMagic    int32 = 'P'<<24 | 'D'<<16 | 'K'<<8 | 1 // the low byte is the version

	noZxid proto.Zxid = -1
	// noEpoch in an ACKEPOCH means that it is no new promise, and must not be counted as one.
	noEpoch proto.Epoch = -1
	// maxEpoch leaves room for a successor.
	maxEpoch proto.Epoch = math.MaxInt32 - 1
	// maxEpochLead is more elections than can fail unseen by a leader. Stray bytes must not use up the epochs.
	maxEpochLead proto.Epoch = 1 << 16
)

// A hello is the data of FOLLOWERINFO and OBSERVERINFO.
//
//	id int64 | protocol int32 | config version int64 |
//	magic int32 | history int64 | current epoch int32 | last zxid int64 | guest bool | wants a copy bool
type hello struct {
	id int64

	paddock bool
	history uint64
	current proto.Epoch
	last    proto.Zxid
	// A guest may have lost data, and does not count toward establishing a leader (Q5).
	guest, wantsCopy bool
}

func (h *hello) encode() []byte {
	b := proto.AppendInt64(proto.AppendInt32(proto.AppendInt64(nil, h.id), zooKeeperProtocol), int64(0))
	b = proto.AppendInt64(proto.AppendInt32(b, extensionMagic), int64(h.history))
	b = proto.AppendInt64(proto.AppendInt32(b, h.current), h.last)
	return proto.AppendBool(proto.AppendBool(b, h.guest), h.wantsCopy)
}

func parseHello(data []byte) (hello, error) {
	r := proto.NewReader(data)
	h := hello{id: r.Int64()}
	if r.Int32() != zooKeeperProtocol {
		r.Fail()
	}
	r.Int64() // the config version, which means nothing while reconfiguration is off
	if h.paddock = hasExtension(&r); h.paddock {
		h.history, h.current, h.last = uint64(r.Int64()), proto.Epoch(r.Int32()), proto.Zxid(r.Int64())
		h.guest, h.wantsCopy = r.Bool(), r.Bool()
	}
	return h, r.Err()
}

func hasExtension(r *proto.Reader) bool { return r.Len() >= 4 && r.Int32() == extensionMagic }

// The data of LEADERINFO is
//
//	protocol int32 | magic int32 | history int64
func encodeLeaderInfo(history uint64) []byte {
	return proto.AppendInt64(proto.AppendInt32(proto.AppendInt32(nil, zooKeeperProtocol), extensionMagic), int64(history))
}

func parseLeaderInfo(data []byte) (paddock bool, history uint64, err error) {
	r := proto.NewReader(data)
	if r.Int32(); !hasExtension(&r) {
		return false, proto.MixedHistory, r.Err()
	}
	history = uint64(r.Int64())
	return true, history, r.Err()
}
