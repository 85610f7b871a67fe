package proto

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// A PacketType says what a packet between a leader and a learner means.
type PacketType int32

// ZooKeeper's packet types.
const (
	PacketRequest PacketType = iota + 1
	PacketProposal
	PacketAck
	PacketCommit
	PacketPing
	PacketRevalidate
	PacketSync
	PacketInform
	PacketCommitAndActivate
	PacketNewLeader
	PacketFollowerInfo
	PacketUpToDate
	PacketDiff
	PacketTrunc
	PacketSnap
	PacketObserverInfo
	PacketLeaderInfo
	PacketAckEpoch
	PacketInformAndActivate
)

// The packet types that only Paddock servers exchange.
const (
	PacketProposals PacketType = iota + 100
	PacketRequests
	PacketHeartbeat
	PacketCopy
	PacketCopyData
	PacketCopyAck
	PacketDiverged
	PacketForeign
	PacketMoved
)

var packetNames = map[PacketType]string{
	PacketRequest: "REQUEST", PacketProposal: "PROPOSAL", PacketAck: "ACK", PacketCommit: "COMMIT",
	PacketPing: "PING", PacketRevalidate: "REVALIDATE", PacketSync: "SYNC", PacketInform: "INFORM",
	PacketCommitAndActivate: "COMMITANDACTIVATE", PacketNewLeader: "NEWLEADER",
	PacketFollowerInfo: "FOLLOWERINFO", PacketUpToDate: "UPTODATE", PacketDiff: "DIFF", PacketTrunc: "TRUNC",
	PacketSnap: "SNAP", PacketObserverInfo: "OBSERVERINFO", PacketLeaderInfo: "LEADERINFO",
	PacketAckEpoch: "ACKEPOCH", PacketInformAndActivate: "INFORMANDACTIVATE",

	PacketProposals: "PROPOSALS", PacketRequests: "REQUESTS", PacketHeartbeat: "HEARTBEAT", PacketCopy: "COPY",
	PacketCopyData: "COPYDATA", PacketCopyAck: "COPYACK", PacketDiverged: "DIVERGED", PacketForeign: "FOREIGN",
	PacketMoved: "MOVED",
}

func (t PacketType) String() string {
	if name, ok := packetNames[t]; ok {
		return name
	}
	return "packet type " + strconv.Itoa(int(t))
}

// A Packet is one message between a leader and a learner. No length precedes it on the wire:
//
//	type int32, zxid int64, data buffer, a vector of (scheme string, id string)
type Packet struct {
	Type PacketType
	Zxid Zxid
	Data []byte // nil is null
	Auth []byte // the encoded vector, count included; nil is null
}

// Append appends the packet.
func (p *Packet) Append(dst []byte) []byte {
	dst = AppendBytes(AppendInt64(AppendInt32(dst, p.Type), p.Zxid), p.Data)
	if p.Auth == nil {
		return AppendInt32(dst, int32(-1))
	}
	return append(dst, p.Auth...)
}

// ReadPacket reads one packet whose Data and Auth are each at most maxBytes long. The caller owns
// both, and nothing else is allocated. The error is io.EOF only if the stream ends between packets.
func ReadPacket(r *bufio.Reader, maxBytes int) (Packet, error) {
	const headBytes = 12
	head, err := next(r, headBytes)
	if err != nil {
		return Packet{}, err
	}
	fields := NewReader(head)
	p := Packet{Type: PacketType(fields.Int32()), Zxid: Zxid(fields.Int64())}
	if p.Data, err = ReadBuffer(r, maxBytes); err == nil {
		p.Auth, err = readAuth(r, maxBytes)
	}
	if err != nil {
		return Packet{}, fmt.Errorf("%v: %w", p.Type, unexpectedEOF(err))
	}
	return p, nil
}

// ReadBuffer reads a buffer of at most maxBytes from a stream. Null gives nil. The error is io.EOF
// only if the stream ends before the buffer.
func ReadBuffer(r *bufio.Reader, maxBytes int) ([]byte, error) {
	n, err := readLength(r, maxBytes)
	if err != nil || n < 0 {
		return nil, err
	}
	return appendFrom([]byte{}, r, n)
}

func readAuth(r *bufio.Reader, maxBytes int) ([]byte, error) {
	count, err := readLength(r, (maxBytes-LengthBytes)/(2*LengthBytes))
	if err != nil || count < 0 {
		return nil, err
	}
	const typicalBytes = 64
	auth := AppendInt32(make([]byte, 0, typicalBytes), int32(count))
	for left := 2 * count; left > 0; left-- {
		n, err := readLength(r, maxBytes-len(auth)-left*LengthBytes)
		if err != nil {
			return nil, err
		}
		if auth, err = appendFrom(AppendInt32(auth, int32(n)), r, n); err != nil {
			return nil, err
		}
	}
	return auth, nil
}

// readLength reads a length from -1 to limit.
func readLength(r *bufio.Reader, limit int) (int, error) {
	buf, err := next(r, LengthBytes)
	if err != nil {
		return 0, err
	}
	n := FrameLength(buf)
	if n < -1 || n > limit {
		return 0, fmt.Errorf("%w: a length of %d where at most %d is allowed", ErrMalformed, n, limit)
	}
	return n, nil
}

// next consumes a few bytes, which are valid until r is read again.
func next(r *bufio.Reader, n int) ([]byte, error) {
	buf, err := r.Peek(n)
	if err == nil {
		_, err = r.Discard(n)
	} else if len(buf) > 0 {
		err = unexpectedEOF(err)
	}
	return buf, err
}

// appendFrom appends n bytes of r. Past the first step, dst grows only in proportion to what has
// arrived, so that announcing a length costs the receiver little.
func appendFrom(dst []byte, r io.Reader, n int) ([]byte, error) {
	const firstStepBytes, growth = 256 << 10, 4
	for n > 0 {
		start, step := len(dst), min(n, max(firstStepBytes, growth*len(dst)))
		dst = slices.Grow(dst, step)[:start+step]
		if _, err := io.ReadFull(r, dst[start:]); err != nil {
			return nil, unexpectedEOF(err)
		}
		n -= step
	}
	return dst, nil
}

func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
