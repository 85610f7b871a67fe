package stored

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// TimeLayout is how the tools print times, and one of the ways in which they read them.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// FormatTime prints a transaction's time in the local zone. Zero is no time.
func FormatTime(ms int64) string { return string(AppendTime(nil, ms)) }

// AppendTime is FormatTime for a buffer.
func AppendTime(dst []byte, ms int64) []byte {
	if ms == 0 {
		return append(dst, '-')
	}
	return time.UnixMilli(ms).AppendFormat(dst, TimeLayout)
}

// A Point is a place in a history, by zxid or by time. It is a flag.Value, and its zero value is not set.
type Point struct {
	zxid proto.Zxid
	time time.Time
	set  bool
}

// PointAt returns the point of a zxid.
func PointAt(zxid proto.Zxid) Point { return Point{zxid: zxid, set: true} }

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// Set reads a zxid, a time, or a duration before now.
func (p *Point) Set(text string) error {
	text = strings.TrimSpace(text)
	if zxid, err := ParseID(text); err == nil && zxid >= 0 {
		*p = PointAt(proto.Zxid(zxid))
		return nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		*p = Point{time: time.Now().Add(-ago.Abs()), set: true}
		return nil
	}
	for _, layout := range timeLayouts {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			*p = Point{time: at, set: true}
			return nil
		}
	}
	return errors.New(`expected a zxid such as 0x10000002a, a time such as "2030-01-31 14:05:00", or a time ago such as 90m`)
}

// FormatID prints a zxid or a session id as its String method does, several times faster.
func FormatID[ID ~int64](id ID) string { return string(AppendID(make([]byte, 0, 18), id)) }

// AppendID is FormatID for a buffer.
func AppendID[ID ~int64](dst []byte, id ID) []byte {
	return strconv.AppendUint(append(dst, "0x"...), uint64(id), 16)
}

// ParseID reads a zxid or a session id: hexadecimal after 0x, and otherwise decimal.
func ParseID(text string) (int64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		id, err := strconv.ParseUint(digits, 16, 64)
		return int64(id), err
	}
	return strconv.ParseInt(text, 10, 64)
}

func (p Point) String() string {
	switch {
	case p.IsTime():
		return p.time.Format(TimeLayout)
	case p.set:
		return p.zxid.String()
	}
	return ""
}

// IsSet reports whether the point is not the zero value.
func (p Point) IsSet() bool { return p.set }

// IsTime reports whether the point is given by a time.
func (p Point) IsTime() bool { return !p.time.IsZero() }

// ZxidOr returns the point's zxid, or otherwise if it has none.
func (p Point) ZxidOr(otherwise proto.Zxid) proto.Zxid {
	if !p.set || p.IsTime() {
		return otherwise
	}
	return p.zxid
}

// Before reports whether the point is set and comes before a transaction.
func (p Point) Before(h *proto.TxnHeader) bool {
	if p.IsTime() {
		return p.time.UnixMilli() < h.TimeMs
	}
	return p.set && p.zxid < h.Zxid
}

// After reports whether the point is set and comes after a transaction.
func (p Point) After(h *proto.TxnHeader) bool {
	if p.IsTime() {
		return p.time.UnixMilli() > h.TimeMs
	}
	return p.set && p.zxid > h.Zxid
}
