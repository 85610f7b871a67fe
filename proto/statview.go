package proto

import "encoding/binary"

// A StatView is an encoded Stat, for a reader that needs few of its fields and cannot afford to decode the rest.
type StatView [StatBytes]byte

// StatView reads a Stat without decoding it. After a failure its fields are zero.
func (r *Reader) StatView() *StatView {
	if b := r.Take(StatBytes); b != nil {
		return (*StatView)(b)
	}
	return new(StatView)
}

// Mzxid returns the field of that name.
func (s *StatView) Mzxid() Zxid { return Zxid(binary.BigEndian.Uint64(s[8:])) }

// Version returns the field of that name.
func (s *StatView) Version() int32 { return int32(binary.BigEndian.Uint32(s[32:])) }

// DataLength returns the field of that name.
func (s *StatView) DataLength() int32 { return int32(binary.BigEndian.Uint32(s[52:])) }

// NumChildren returns the field of that name.
func (s *StatView) NumChildren() int32 { return int32(binary.BigEndian.Uint32(s[56:])) }
