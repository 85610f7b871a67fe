package proto

import "encoding/binary"

// StatBytes is the encoded size of a Stat.
const StatBytes = 68

// A Stat is a node's metadata as clients see it. Times are in milliseconds since 1970.
type Stat struct {
	Czxid, Mzxid                Zxid
	Ctime, Mtime                int64
	Version, Cversion, Aversion int32
	EphemeralOwner              SessionID
	DataLength, NumChildren     int32
	Pzxid                       Zxid
}

// AppendStat appends a Stat.
func AppendStat(dst []byte, s *Stat) []byte {
	dst = append(dst, make([]byte, StatBytes)...)
	b := (*[StatBytes]byte)(dst[len(dst)-StatBytes:])
	binary.BigEndian.PutUint64(b[0:], uint64(s.Czxid))
	binary.BigEndian.PutUint64(b[8:], uint64(s.Mzxid))
	binary.BigEndian.PutUint64(b[16:], uint64(s.Ctime))
	binary.BigEndian.PutUint64(b[24:], uint64(s.Mtime))
	binary.BigEndian.PutUint32(b[32:], uint32(s.Version))
	binary.BigEndian.PutUint32(b[36:], uint32(s.Cversion))
	binary.BigEndian.PutUint32(b[40:], uint32(s.Aversion))
	binary.BigEndian.PutUint64(b[44:], uint64(s.EphemeralOwner))
	binary.BigEndian.PutUint32(b[52:], uint32(s.DataLength))
	binary.BigEndian.PutUint32(b[56:], uint32(s.NumChildren))
	binary.BigEndian.PutUint64(b[60:], uint64(s.Pzxid))
	return dst
}

// Stat reads a Stat.
func (r *Reader) Stat() Stat {
	return Stat{
		Czxid: Zxid(r.Int64()), Mzxid: Zxid(r.Int64()), Ctime: r.Int64(), Mtime: r.Int64(),
		Version: r.Int32(), Cversion: r.Int32(), Aversion: r.Int32(), EphemeralOwner: SessionID(r.Int64()),
		DataLength: r.Int32(), NumChildren: r.Int32(), Pzxid: Zxid(r.Int64()),
	}
}
