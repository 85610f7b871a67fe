package logdump

import (
	"strconv"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// A formatter makes the text form of a line: zxid, time, session, type, path and size, and then details.
type formatter struct {
	withData bool
	timeMs   int64
	time     []byte // of timeMs, which many lines share
}

func appendDetail(dst []byte, name string, value int64) []byte {
	return strconv.AppendInt(append(dst, name...), value, 10)
}

func (f *formatter) append(dst []byte, op *operation) []byte {
	if f.timeMs != op.TimeMs || f.time == nil {
		f.timeMs, f.time = op.TimeMs, stored.AppendTime(f.time[:0], op.TimeMs)
	}
	dst = append(append(stored.AppendID(dst, op.Zxid), ' '), f.time...)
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
	case op.TxnHeader.Op == proto.OpCloseSession && op.Ephemeral:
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

// A jsonLine has ids as text, because they do not fit the numbers of most JSON readers.
type jsonLine struct {
	Zxid      string          `json:"zxid"`
	Time      string          `json:"time,omitzero"`
	TimeMs    int64           `json:"timeMs,omitzero"`
	Session   string          `json:"session"`
	Cxid      int32           `json:"cxid"`
	Type      string          `json:"type"`
	Path      string          `json:"path,omitzero"`
	Size      *int            `json:"size,omitzero"`
	Version   *int32          `json:"version,omitzero"`
	Ephemeral bool            `json:"ephemeral,omitzero"`
	By        string          `json:"by,omitzero"`
	TTLMs     int64           `json:"ttlMs,omitzero"`
	TimeoutMs int32           `json:"timeoutMs,omitzero"`
	Error     string          `json:"error,omitzero"`
	State     string          `json:"state,omitzero"`
	Step      int             `json:"step,omitzero"`
	Steps     int             `json:"steps,omitzero"`
	ACL       []subtree.Grant `json:"acl,omitempty"`
	subtree.Content
}

func (f *formatter) json(op *operation) *jsonLine {
	line := &jsonLine{
		Zxid: stored.FormatID(op.Zxid), Session: stored.FormatID(op.Session),
		TimeMs: op.TimeMs, Cxid: op.Cxid, Type: kindName(op.kind()), Path: string(op.Path), Ephemeral: op.Ephemeral,
		TTLMs: op.TTLMs, TimeoutMs: op.timeoutMs, State: op.note, Step: op.step, Steps: op.steps,
	}
	if op.TimeMs != 0 {
		line.Time = stored.FormatTime(op.TimeMs)
	}
	if op.hasData() {
		line.Size = new(len(op.Data))
	}
	switch {
	case op.hasVersion():
		line.Version = &op.Version
	case op.TxnHeader.Op == proto.OpCloseSession && op.Ephemeral:
		line.By = proto.OpCloseSession.String()
	case op.kind() == proto.OpError:
		line.Error = op.Code.Error()
	}
	if f.withData {
		line.ACL, line.Content = subtree.GrantsOf(op.ACL), subtree.ContentOf(op.Data)
	}
	return line
}
