package engine

import (
	"bytes"
	"math"

	"github.com/paddock-zk/paddock/proto"
)

// maxTTLMs is the most that ZooKeeper's 40 bits for a TTL can hold.
const maxTTLMs = 1<<40 - 1

// judge decides one write. On success it sets p.change and records the nodes' new states; on failure
// it records nothing. Clients depend on which error wins, so the order of checks is ZooKeeper's.
func (p *Preparer) judge(w *proto.Write) proto.Code {
	if w.Op.IsCreate() {
		return p.judgeCreate(w)
	}
	if !p.SessionOpen(p.header.Session) {
		return proto.SessionExpired
	}
	if isDelete(w.Op) {
		return p.judgeDelete(w)
	}
	return p.judgeUpdate(w)
}

// checkHasParent is the only test of a path that comes before looking for its parent.
func checkHasParent(path []byte) proto.Code {
	switch {
	case path == nil:
		return proto.MarshallingError
	case bytes.IndexByte(path, '/') < 0 || bytes.IndexByte(path, 0) >= 0:
		return proto.BadArguments
	}
	return proto.OK
}

// parentKey returns the key of what precedes the last slash of a path that may not be valid.
func (p *Preparer) parentKey(path []byte) key {
	return p.tree.key(orRoot(path[:bytes.LastIndexByte(path, '/')]))
}

func versionMatches(want, have int32) bool { return want == proto.AnyVersion || want == have }

func (p *Preparer) checkMode(w *proto.Write) proto.Code {
	ttl := int64(-1)
	if w.Op == proto.OpCreateTTL {
		ttl = w.TTLMs
	}
	switch {
	case !w.Mode.Valid():
		return proto.BadArguments
	case !w.Mode.HasTTL():
		if w.Op == proto.OpCreateTTL {
			return proto.BadArguments
		}
	case !p.rules.ExtendedTypes:
		return proto.Unimplemented
	case ttl < 1 || ttl > maxTTLMs:
		return proto.BadArguments
	}
	return proto.OK
}

// resolveACL returns the ACL to store, or nil.
func (p *Preparer) resolveACL(requested proto.ACL) proto.ACL {
	acl := p.rules.Auth.resolve(requested, p.who, p.room)
	if p.room -= max(len(acl)-len(requested), 0); acl == nil || p.room < 0 {
		return nil
	}
	return p.tree.acls.stable(acl)
}

func (p *Preparer) judgeCreate(w *proto.Write) proto.Code {
	if code := p.checkMode(w); code != proto.OK {
		return code
	}
	if !p.SessionOpen(p.header.Session) {
		return proto.SessionExpired
	}
	if code := checkHasParent(w.Path); code != proto.OK {
		return code
	}
	acl := p.resolveACL(w.ACL)
	if acl == nil {
		return proto.InvalidACL
	}
	parentKey := p.parentKey(w.Path)
	parent := p.state(parentKey)
	switch {
	case !parent.exists:
		return proto.NoNode
	case !p.who.may(proto.PermCreate, parent.acl):
		return proto.NoAuth
	}
	path := w.Path
	if w.Mode.Sequential() {
		p.sequencePath = appendSequence(append(p.sequencePath[:0], path...), parent.creates)
		path = p.sequencePath
	}
	if !proto.ValidPath(path) {
		return proto.BadArguments
	}
	k := p.tree.key(path)
	switch {
	case p.state(k).exists:
		return proto.NodeExists
	case parent.session != 0:
		return proto.NoChildrenForEphemerals
	}
	if code := p.checkQuota(path, usage{1, int64(len(w.Data))}); code != proto.OK {
		return code
	}

	if parent.children++; parent.creates < math.MaxInt32 {
		parent.creates++
	}
	p.record(parentKey, &parent)
	p.change = proto.Change{
		Op: w.Op, Path: path, Data: w.Data, ACL: acl, Version: parent.creates, TTLMs: w.TTLMs,
		Ephemeral: w.Mode.Ephemeral() && w.Op != proto.OpCreateContainer,
	}
	created := nodeState{exists: true, dataBytes: int32(len(w.Data)), acl: acl}
	if p.change.Ephemeral {
		created.session = p.header.Session
	}
	if position := p.record(k, &created); p.change.Ephemeral {
		p.sessions.noteEphemeral(created.session, position, p.pending.front)
	}
	return proto.OK
}

// appendSequence appends a counter, which is never negative, as ten digits.
func appendSequence(dst []byte, counter int32) []byte {
	dst = append(dst, "0000000000"...)
	for i := len(dst) - 1; counter > 0; i, counter = i-1, counter/10 {
		dst[i] = '0' + byte(counter%10)
	}
	return dst
}

// judgeDelete also serves a client's deleteContainer. ZooKeeper checks no ACL for that opcode, so there
// anyone can delete any childless node with it; here it needs the same permission as a delete.
func (p *Preparer) judgeDelete(w *proto.Write) proto.Code {
	if code := checkHasParent(w.Path); code != proto.OK {
		return code
	}
	if reserved(w.Path) {
		return proto.BadArguments
	}
	k := p.tree.key(w.Path)
	parent, n := p.state(p.parentKey(w.Path)), p.state(k)
	reaping := w.Op == proto.OpDeleteContainer
	switch {
	case !parent.exists, reaping && !n.exists:
		return proto.NoNode
	case reaping && n.children > 0:
		return proto.NotEmpty
	case reaping && n.session != 0:
		return proto.BadVersion
	case !p.who.may(proto.PermDelete, parent.acl):
		return proto.NoAuth
	case !n.exists:
		return proto.NoNode
	case !reaping && !versionMatches(w.Version, n.version):
		return proto.BadVersion
	case n.children > 0:
		return proto.NotEmpty
	}
	p.recordDelete(k)
	p.change = proto.Change{Op: w.Op, Path: w.Path}
	return proto.OK
}

// judgeUpdate serves setData, setACL and check.
func (p *Preparer) judgeUpdate(w *proto.Write) proto.Code {
	if !proto.ValidPath(w.Path) {
		return proto.BadArguments
	}
	k := p.tree.key(w.Path)
	n := p.state(k)
	perm, version, acl := proto.PermWrite, &n.version, n.acl
	switch w.Op {
	case proto.OpCheck:
		perm = proto.PermRead
	case proto.OpSetACL:
		perm, version = proto.PermAdmin, &n.aversion
		if acl = p.resolveACL(w.ACL); acl == nil {
			return proto.InvalidACL
		}
	}
	switch {
	case !n.exists:
		return proto.NoNode
	case !p.who.may(perm, n.acl):
		return proto.NoAuth
	}
	if w.Op == proto.OpSetData {
		if code := p.checkQuota(w.Path, usage{bytes: int64(len(w.Data)) - int64(n.dataBytes)}); code != proto.OK {
			return code
		}
		n.dataBytes = int32(len(w.Data))
	}
	if !versionMatches(w.Version, *version) {
		return proto.BadVersion
	}
	*version++
	p.change = proto.Change{Op: w.Op, Path: w.Path, Data: w.Data, ACL: acl, Version: *version}
	if w.Op != proto.OpCheck {
		n.acl = acl
		p.record(k, &n)
	}
	return proto.OK
}
