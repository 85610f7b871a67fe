package engine

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/paddock-zk/paddock/proto"
)

// A quota on /p is two nodes that the client makes under /zookeeper/quota/p: one holds the limits and
// the other shows the usage. Directories count what is below them anyway, so nothing is tracked per
// quota: the usage node's data is made up when it is read, and cannot drift from the truth.
const (
	limitsName = "/zookeeper_limits"
	usageName  = "/zookeeper_stats"
)

// usage counts nodes and their data.
type usage struct{ count, bytes int64 }

func (u usage) text() []byte { return fmt.Appendf(nil, "count=%d,bytes=%d", u.count, u.bytes) }

// usageSubject returns the path whose usage the node at path shows, if it is such a node.
func usageSubject(path []byte) (subject []byte, ok bool) {
	end := len(path) - len(usageName)
	if end <= len(quotaPath) || string(path[end:]) != usageName || string(path[:len(quotaPath)+1]) != quotaPath+"/" {
		return nil, false
	}
	return path[len(quotaPath):end], true
}

// usageLocked returns the usage of the subtree at path, its top included. It needs txnMu, or the writer.
func (t *Tree) usageLocked(path []byte) usage {
	n := t.find(t.key(path))
	if n == nil {
		return usage{}
	}
	u := usage{1, int64(n.dataBytes())}
	if n.children != 0 {
		below := t.dirs.get(n.children).below
		u = usage{u.count + below.count, u.bytes + below.bytes}
	}
	return u
}

// A limit on one measure. Negative means none; a hard limit overrides the soft one.
type limit struct{ soft, hard int64 }

// parseLimits reads text such as "count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2". The stray
// equals sign is what ZooKeeper's clients write. What it cannot read sets no limit.
func parseLimits(text []byte) (count, size limit) {
	count, size = limit{-1, -1}, limit{-1, -1}
	for field := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		name, digits, _ := bytes.Cut(field, []byte("="))
		value, err := strconv.ParseInt(string(bytes.TrimRight(digits, "=")), 10, 64)
		if err != nil {
			continue
		}
		switch string(name) {
		case "count":
			count.soft = value
		case "countHardLimit":
			count.hard = value
		case "bytes":
			size.soft = value
		case "byteHardLimit":
			size.hard = value
		}
	}
	return count, size
}

// governingQuota returns the deepest quota at or above path: its subject, and its limits node.
func (p *Preparer) governingQuota(path []byte) (subject []byte, limits *node) {
	find := func(prefix []byte, name string) *node {
		p.quotaPath = append(append(append(p.quotaPath[:0], quotaPath...), prefix...), name...)
		return p.tree.find(p.tree.key(p.quotaPath))
	}
	for end := 2; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if find(path[:end], "") == nil {
			break
		}
		if n := find(path[:end], limitsName); n != nil {
			subject, limits = path[:end], n
		}
	}
	if limits == nil || find(subject, usageName) == nil {
		return nil, nil
	}
	return subject, limits
}

// checkQuota judges a change at path against committed usage, as ZooKeeper does.
func (p *Preparer) checkQuota(path []byte, change usage) proto.Code {
	if !p.rules.EnforceQuota || change == (usage{}) {
		return proto.OK
	}
	subject, limits := p.governingQuota(path)
	if limits == nil {
		return proto.OK
	}
	count, size := parseLimits(limits.data())
	used := p.tree.usageLocked(subject)
	if p.overHardLimit(subject, "nodes", count, used.count, change.count) ||
		p.overHardLimit(subject, "bytes", size, used.bytes, change.bytes) {
		return proto.QuotaExceeded
	}
	return proto.OK
}

// A QuotaBreach is a write that passes a limit. It is refused if the limit is hard.
type QuotaBreach struct {
	Path, Unit  string
	Used, Limit int64
	Hard        bool
}

func (p *Preparer) overHardLimit(subject []byte, unit string, l limit, used, change int64) bool {
	bound, hard := l.soft, l.hard >= 0
	if hard {
		bound = l.hard
	}
	if change == 0 || bound < 0 || used+change <= bound {
		return false
	}
	p.rules.OnQuotaBreach(QuotaBreach{string(subject), unit, used + change, bound, hard})
	return hard
}
