//go:build interop

package differential

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A message is what a server sent, less what must differ between any two servers:
//
//   - Zxids count from the server's first transaction, and sessions from its first session.
//   - A time within the run reads "now".
//   - What ZooKeeper keeps in hash sets is sorted: children, ephemerals, identities, and the digest
//     entries that an auth entry expands to. (run.alignCloses does so for a closed session's nodes.)
//
// Two messages are equal if they print alike.
type message struct {
	zxid  proto.Zxid
	code  proto.Code
	parts []string // the fields of a reply, or one item for each step of a multi

	event proto.EventType // set for a notification
	path  string          // of a notification, or of the node that was created
	names []string        // children
	fate  string          // set where no frame came: what became of the connection
}

func (m message) isReply() bool { return m.event == 0 && m.fate == "" }

func (m message) String() string {
	switch {
	case m.fate != "":
		return m.fate
	case m.event != 0:
		return fmt.Sprintf("zxid=%d event %d %q %s", m.zxid, m.event, m.path, m.parts)
	}
	return fmt.Sprintf("zxid=%d %v %s", m.zxid, m.code, m.parts)
}

// decode reads a notification, or the reply to op.
func (s *server) decode(op proto.Op, frame client.Reply) message {
	m := message{zxid: s.relative(frame.Zxid), code: frame.Code}
	r := proto.NewReader(frame.Body)
	switch {
	case frame.Xid == proto.XidEvent:
		event, path := r.Event()
		m.event, m.path = event, string(path)
	case frame.Code != proto.OK:
		return m // no client reads the body that ZooKeeper leaves behind a few errors
	case op == proto.OpMulti || op == proto.OpMultiRead:
		for {
			header := r // Step drops the code, which must match too
			step, ok := r.Step()
			header.Take(5)
			fields := fmt.Sprint(step, " ", header.Int32())
			if !ok {
				m.parts = append(m.parts, fields)
				break
			}
			m.parts = append(m.parts, fmt.Sprint(fields, " ", s.fields(step, &r, &m)))
		}
	default:
		m.parts = s.fields(op, &r, &m)
	}
	if r.Err() != nil || r.Len() > 0 {
		m.parts = append(m.parts, fmt.Sprintf("malformed body %x", frame.Body))
	}
	return m
}

func (s *server) fields(op proto.Op, r *proto.Reader, m *message) []string {
	switch op {
	case proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer, proto.OpCreateTTL:
		m.path = string(r.Bytes())
		if op == proto.OpCreate {
			return []string{m.path}
		}
		return []string{m.path, s.showStat(r.Stat())}
	case proto.OpExists, proto.OpSetData, proto.OpSetACL:
		return []string{s.showStat(r.Stat())}
	case proto.OpGetData:
		return []string{showBytes(r.Bytes()), s.showStat(r.Stat())}
	case proto.OpGetACL:
		return []string{showACL(r.ACL()), s.showStat(r.Stat())}
	case proto.OpGetChildren, proto.OpGetChildren2, proto.OpGetEphemerals:
		names := r.Strings()
		m.names = nil
		for name := range names.All {
			m.names = append(m.names, string(name))
		}
		slices.Sort(m.names)
		fields := []string{fmt.Sprintf("%d %q", names.Len(), m.names)}
		if op == proto.OpGetChildren2 {
			fields = append(fields, s.showStat(r.Stat()))
		}
		return fields
	case proto.OpSync, proto.OpSASL:
		return []string{showBytes(r.Bytes())}
	case proto.OpGetAllChildrenNumber, proto.OpAddWatch, proto.OpError:
		return []string{fmt.Sprint(r.Int32())}
	case proto.OpWhoAmI:
		var identities []string
		for n := r.Int32(); n > 0 && r.Err() == nil; n-- {
			identities = append(identities, showBytes(r.Bytes())+showBytes(r.Bytes()))
		}
		slices.Sort(identities)
		return identities
	}
	return nil
}

// relative leaves zero and -1 alone, which name no transaction.
func (s *server) relative(zxid proto.Zxid) proto.Zxid {
	if zxid <= 0 {
		return zxid
	}
	return zxid - s.base
}

func (s *server) showStat(stat proto.Stat) string {
	showTime := func(ms int64) any {
		if ms >= s.startedMs && ms <= time.Now().UnixMilli() {
			return "now"
		}
		return ms
	}
	return fmt.Sprintf("{czxid=%d mzxid=%d pzxid=%d ctime=%v mtime=%v version=%d cversion=%d aversion=%d "+
		"owner=%s length=%d children=%d}", s.relative(stat.Czxid), s.relative(stat.Mzxid), s.relative(stat.Pzxid),
		showTime(stat.Ctime), showTime(stat.Mtime), stat.Version, stat.Cversion, stat.Aversion,
		s.showSession(stat.EphemeralOwner), stat.DataLength, stat.NumChildren)
}

func (s *server) showSession(id proto.SessionID) string {
	if number, ok := s.sessions[id]; ok {
		return fmt.Sprint("#", number)
	}
	return id.String()
}

func showBytes(b []byte) string {
	switch {
	case b == nil:
		return "null"
	case len(b) > 100:
		return fmt.Sprintf("(%d bytes, SHA-256 %x)", len(b), sha256.Sum256(b))
	}
	return fmt.Sprintf("%q", b)
}

func showACL(acl proto.ACL) string {
	var entries []string
	start, kind := 0, ""
	for g := range acl.All {
		if next := fmt.Sprintf("%d:%s:", g.Perms, g.Scheme); next != kind || string(g.Scheme) != "digest" {
			start, kind = len(entries), next
		}
		entries = append(entries, kind+showBytes(g.ID))
		slices.Sort(entries[start:])
	}
	return "[" + strings.Join(entries, " ") + "]"
}
