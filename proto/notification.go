package proto

import (
	"bytes"
	"fmt"
	"strconv"
)

// A PeerState is a server's part in its ensemble.
type PeerState int32

// The states, numbered as on the wire.
const (
	Looking PeerState = iota
	Following
	Leading
	Observing
)

func (s PeerState) String() string {
	if s < Looking || s > Observing {
		return "state " + strconv.Itoa(int(s))
	}
	return [...]string{"LOOKING", "FOLLOWING", "LEADING", "OBSERVING"}[s]
}

// A Vote names a candidate, the last zxid in its log and its current epoch.
type Vote struct {
	Leader int64
	Zxid   Zxid
	Epoch  int64 // as wide as on the wire, where an observer sends the smallest int64
}

// A Notification is the one message of an election.
//
//	state int32, leader int64, zxid int64, round int64   the oldest form ends here
//	epoch int64, format int32                            the next one ends here
//	config buffer                                        from format 2 on
//	paddockMarker                                        ZooKeeper reads no further than the config
type Notification struct {
	State   PeerState
	Vote    Vote
	Round   int64
	Config  string
	Paddock bool // the sender is a Paddock server
}

const (
	notificationFormat = 2
	paddockMarker      = "Paddock"
)

// Append appends the notification, without a length before it.
func (n *Notification) Append(dst []byte) []byte {
	dst = AppendInt64(AppendInt64(AppendInt32(dst, n.State), n.Vote.Leader), n.Vote.Zxid)
	dst = AppendInt64(AppendInt64(dst, n.Round), n.Vote.Epoch)
	dst = AppendString(AppendInt32(dst, int32(notificationFormat)), n.Config)
	if n.Paddock {
		dst = append(dst, paddockMarker...)
	}
	return dst
}

// ParseNotification decodes a notification of any form. The result does not refer to body.
func ParseNotification(body []byte) (Notification, error) {
	r := NewReader(body)
	n := Notification{State: PeerState(r.Int32())}
	n.Vote.Leader, n.Vote.Zxid, n.Round = r.Int64(), Zxid(r.Int64()), r.Int64()
	n.Vote.Epoch = int64(n.Vote.Zxid.Epoch())
	if r.Len() > 0 {
		n.Vote.Epoch = r.Int64()
		// ZooKeeper never finds a config in 40 bytes, whatever their format says.
		if r.Int32() >= notificationFormat && r.Len() > 0 {
			n.Config = string(r.Bytes())
			n.Paddock = bytes.HasPrefix(r.Rest(), []byte(paddockMarker))
		}
	}
	if r.failed {
		return Notification{}, fmt.Errorf("%w: a notification of %d bytes is cut short", ErrMalformed, len(body))
	}
	if n.State < Looking || n.State > Observing {
		return Notification{}, fmt.Errorf("%w: a notification has the unknown %v", ErrMalformed, n.State)
	}
	return n, nil
}
