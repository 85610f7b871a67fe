package main

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// nodesPerRule is how many nodes share one ACL or one quota.
const nodesPerRule = 10

func values(t *trial) error {
	ns := &nodes{root: t.root, valueBytes: 1_000_000}
	return t.withConn(func(c *conn) error {
		return inTurn(
			func() error { return ns.makeParents(c, t.size) },
			func() error { return t.timeBatch("Create", c, ns.creates(t.size)) },
			func() error { return t.timeBatch("Write", c, ns.sets(t.size, 1)) },
			func() error { return t.timeBatch("Read", c, ns.gets(t.size, 1)) },
			func() error { return c.do(ns.deletes(t.size)) },
		)
	})
}

func digestGrant(user string) proto.Grant {
	sum := sha1.Sum([]byte(user + ":secret"))
	return proto.Grant{Perms: proto.PermAll, Scheme: []byte("digest"), ID: []byte(user + ":" + base64.StdEncoding.EncodeToString(sum[:]))}
}

func acls(t *trial) error {
	ns, count := flatNodes(t.root), t.size*nodesPerRule
	lists := make([]proto.ACL, t.size)
	for i := range lists {
		lists[i] = proto.MakeACL(digestGrant(fmt.Sprint("user-", i)), digestGrant("admin"))
	}
	creates := ns.creates(count)
	creates.request = func(n int, dst []byte) []byte {
		return appendCreate(dst, ns.path(n), ns.value(n, 0), lists[n%t.size], proto.ModePersistent)
	}
	refused := ns.gets(t.size, 0)
	refused.want, refused.check = proto.NoAuth, nil
	readBack := batch{
		count: count, depth: bulkDepth, op: proto.OpGetACL,
		request: func(n int, dst []byte) []byte { return proto.AppendBytes(dst, ns.path(n)) },
		check: func(n int, body *proto.Reader) error {
			if !bytes.Equal(body.ACL(), lists[n%t.size]) {
				return wrong("%s has another ACL than it was given", ns.path(n))
			}
			return ns.checkStat(n, 1, body)
		},
	}
	return t.withConn(func(c *conn) error {
		return inTurn(
			func() error { return ns.makeParents(c, count) },
			func() error { return t.timeBatch("Create", c, creates) },
			func() error { return c.do(refused) },
			func() error { return c.authenticate("admin:secret") },
			func() error { return t.timeBatch("Read", c, ns.gets(count, 0)) },
			func() error { return t.timeBatch("Write", c, ns.sets(count, 1)) },
			func() error { return c.do(readBack) },
			func() error { return t.timeBatch("Delete", c, ns.deletes(count)) },
		)
	})
}

func quotas(t *trial) error {
	ns, count := &nodes{root: t.root, perFolder: nodesPerRule, valueBytes: usualValueBytes}, t.size*nodesPerRule
	rules := ns.clone()
	rules.root = "/zookeeper/quota" + ns.root
	// A folder counts towards its own quota.
	limits := fmt.Appendf(nil, "count=-1,bytes=-1=;byteHardLimit=%d;countHardLimit=%d", 2*nodesPerRule*usualValueBytes, nodesPerRule+1)
	declare := batch{count: 2 * t.size, depth: bulkDepth, op: proto.OpCreate, request: func(i int, dst []byte) []byte {
		name, data := "/zookeeper_limits", limits
		if i%2 == 1 {
			name, data = "/zookeeper_stats", []byte("count=0,bytes=0")
		}
		return appendCreate(dst, append(rules.folder(i/2), name...), data, proto.OpenACL, proto.ModePersistent)
	}}
	refused := batch{count: t.size, depth: bulkDepth, op: proto.OpCreate, want: proto.QuotaExceeded, request: func(f int, dst []byte) []byte {
		return appendCreate(dst, append(ns.folder(f), "/extra"...), nil, proto.OpenACL, proto.ModePersistent)
	}}
	return t.withConn(func(c *conn) error {
		return inTurn(
			func() error { return ns.makeParents(c, count) },
			func() error { return rules.makeParents(c, count) },
			func() error { return t.perItem("Set a quota", func() (int, error) { return t.size, c.do(declare) }) },
			func() error { return t.timeBatch("Create", c, ns.creates(count)) },
			func() error { return t.timeBatch("Write", c, ns.sets(count, 1)) },
			func() error { return t.timeBatch("Refuse a create", c, refused) },
			func() error { return t.timeBatch("Delete", c, ns.deletes(count)) },
		)
	})
}
