package proto

import "fmt"

// An Epoch numbers one leader's reign.
type Epoch int32

// A Zxid orders transactions: an epoch in the high half, a counter in the low. Counter 0 marks the
// start of an epoch and is never a transaction.
type Zxid int64

// MaxCounter is the last counter that an epoch gives to a transaction.
const MaxCounter = 1<<32 - 2

// MakeZxid joins an epoch and a counter.
func MakeZxid(epoch Epoch, counter uint32) Zxid { return Zxid(epoch)<<32 | Zxid(counter) }

// Epoch returns the high half.
func (z Zxid) Epoch() Epoch { return Epoch(z >> 32) }

// Counter returns the low half.
func (z Zxid) Counter() uint32 { return uint32(z) }

// Follows reports whether a history may hold z directly after prev.
func (z Zxid) Follows(prev Zxid) bool {
	return z == prev+1 || z.Epoch() > prev.Epoch() && z.Counter() == 1
}

func (z Zxid) String() string { return fmt.Sprintf("%#x", uint64(z)) }

// A SessionID names a client session. The top byte is the id of the server that opened it.
type SessionID int64

// FirstSessionID returns the id that a server started at the given wall time counts up from.
func FirstSessionID(serverID, nowMs int64) SessionID {
	return SessionID(serverID<<56 | nowMs&(1<<40-1)<<16)
}

// ServerID returns the low byte of the id of the server that opened the session.
func (s SessionID) ServerID() uint8 { return uint8(s >> 56) }

func (s SessionID) String() string { return fmt.Sprintf("%#x", uint64(s)) }

// A Password proves that a client may resume a session.
type Password [16]byte
