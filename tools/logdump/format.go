package logdump

import (
	"strconv"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// A formatter makes a line of text or of JSON.
type formatter struct {
	withData bool
	timeMs   int64
	time     []byte // of timeMs, which many lines share
	object   stored.Object
}

func appendDetail(dst []byte, name string, value int64) []byte {
	return strconv.AppendInt(append(dst, name...), value, 10)
}

func (f *formatter) timeOf(op *operation) []byte {
	if f.timeMs != op.TimeMs || f.time == nil {
		f.timeMs, f.time = op.TimeMs, stored.AppendTime(f.time[:0], op.TimeMs)
	}
	return f.time
}

// append appends zxid, time, session, type, path and size, and then details.
func (f *formatter) append(dst []byte, op *operation) []byte {
	dst = append(append(stored.AppendID(dst, op.Zxid), ' '), f.timeOf(op)...)
	dst = append(append(stored.AppendID(append(dst, ' '), op.Session), ' '), kindName(op.kind())...)
	if dst = append(dst, ' '); len(op.Path) > 0 {
		dst = terminal.AppendWord(dst, op.Path)
	} else {
		dst = append(dst, '-')
	}
	if op.hasData() {
		dst = appendDetail(dst, " ", int64(len(op.Data)))
	} else {
		dst = append(dst, " -"...)
	}
	return append(f.appendDetails(dst, op), '\n')
}

func (f *formatter) appendDetails(dst []byte, op *operation) []byte {
	switch {
	case op.hasVersion():
		dst = appendDetail(dst, " version=", int64(op.Version))
	case op.wentWithSession():
		dst = append(dst, " by=closeSession"...)
	case op.Ephemeral:
		dst = append(dst, " ephemeral"...)
	case op.TTLMs != 0:
		dst = appendDetail(dst, " ttlMs=", op.TTLMs)
	case op.kind() == proto.OpCreateSession:
		dst = appendDetail(dst, " timeoutMs=", int64(op.timeoutMs))
	case op.kind() == proto.OpError:
		dst = terminal.AppendWord(append(dst, " error="...), []byte(op.Code.Error()))
	case op.note != "":
		dst = append(append(dst, ' '), op.note...)
	}
	if op.steps > 0 {
		dst = appendDetail(appendDetail(dst, " multi=", int64(op.step)), "/", int64(op.steps))
	}
	if f.withData {
		for _, grant := range subtree.GrantsOf(op.ACL) {
			dst = terminal.AppendWord(append(dst, " acl="...), []byte(grant.String()))
		}
		if op.Data != nil {
			dst = strconv.AppendQuote(append(dst, " data="...), string(op.Data))
		}
	}
	return dst
}

func (f *formatter) json(op *operation) []byte {
	o := &f.object
	if o.ID("zxid", op.Zxid); op.TimeMs != 0 {
		o.Text("time", f.timeOf(op))
		o.Int("timeMs", op.TimeMs)
	}
	o.ID("session", op.Session)
	o.Int("cxid", int64(op.Cxid))
	if o.Text("type", kindName(op.kind())); len(op.Path) > 0 {
		o.Text("path", op.Path)
	}
	if op.hasData() {
		o.Int("size", int64(len(op.Data)))
	}
	switch {
	case op.hasVersion():
		o.Int("version", int64(op.Version))
	case op.wentWithSession():
		o.Text("by", "closeSession")
	case op.Ephemeral:
		o.True("ephemeral")
	case op.TTLMs != 0:
		o.Int("ttlMs", op.TTLMs)
	case op.kind() == proto.OpCreateSession:
		o.Int("timeoutMs", int64(op.timeoutMs))
	case op.kind() == proto.OpError:
		o.Text("error", op.Code.Error())
	case op.note != "":
		o.Text("state", op.note)
	}
	if op.steps > 0 {
		o.Int("step", int64(op.step))
		o.Int("steps", int64(op.steps))
	}
	if f.withData {
		if o.Data(op.Data); op.ACL != nil {
			o.ACL(op.ACL)
		}
	}
	return o.Line()
}
