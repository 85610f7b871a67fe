package main

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

const usualValueBytes = 100

// nodes is a numbered family of nodes whose paths and values follow from their numbers, so that ten million
// can be checked without being kept. Its results last until its next call, so each goroutine needs its own.
type nodes struct {
	root string
	// With perFolder, a path is root/d-000001/node-0000001000. Without, the nodes are root's children.
	perFolder  int
	valueBytes int

	pathBuffer, valueBuffer []byte
}

func flatNodes(root string) *nodes { return &nodes{root: root, valueBytes: usualValueBytes} }

func (ns *nodes) clone() *nodes {
	return &nodes{root: ns.root, perFolder: ns.perFolder, valueBytes: ns.valueBytes}
}

// sequenceDigits is how many digits the server gives a sequential node.
const sequenceDigits = 10

func appendDigits(dst []byte, n, width int) []byte {
	dst = append(dst, "0000000000"[:width]...)
	for i := len(dst) - 1; n > 0; i, n = i-1, n/10 {
		dst[i] += byte(n % 10)
	}
	return dst
}

// number returns the number at the end of a node's path, or -1.
func number(path []byte) (n int) {
	if len(path) < sequenceDigits {
		return -1
	}
	for _, digit := range path[len(path)-sequenceDigits:] {
		if digit -= '0'; digit > 9 {
			return -1
		}
		n = 10*n + int(digit)
	}
	return n
}

func (ns *nodes) folder(f int) []byte {
	ns.pathBuffer = append(ns.pathBuffer[:0], ns.root...)
	if ns.perFolder > 0 {
		ns.pathBuffer = appendDigits(append(ns.pathBuffer, "/d-"...), f, 6)
	}
	return ns.pathBuffer
}

func (ns *nodes) path(n int) []byte {
	ns.pathBuffer = appendDigits(append(ns.folder(n/max(ns.perFolder, 1)), "/node-"...), n, sequenceDigits)
	return ns.pathBuffer
}

func (ns *nodes) folders(count int) int {
	if ns.perFolder == 0 {
		return 0
	}
	return (count + ns.perFolder - 1) / ns.perFolder
}

// scramble is the output function of SplitMix64.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// pick returns the i-th of a series of random numbers below n.
func pick(series, i, n int) int { return int(scramble(uint64(series)<<40+uint64(i)+1) % uint64(n)) }

// value returns bytes that no server can compress.
func (ns *nodes) value(n int, version int32) []byte {
	value, state := slices.Grow(ns.valueBuffer[:0], ns.valueBytes+8), scramble(uint64(n)<<32|uint64(version))
	for len(value) < ns.valueBytes {
		state += 0x9e3779b97f4a7c15
		value = binary.LittleEndian.AppendUint64(value, scramble(state))
	}
	ns.valueBuffer = value
	return value[:ns.valueBytes]
}

func appendCreate(dst, path, data []byte, acl proto.ACL, mode proto.CreateMode) []byte {
	w := proto.Write{Op: proto.OpCreate, Path: path, Data: data, ACL: acl, Mode: mode}
	return w.Append(dst)
}

func (ns *nodes) appendCreate(n int, dst []byte) []byte {
	return appendCreate(dst, ns.path(n), ns.value(n, 0), proto.OpenACL, proto.ModePersistent)
}

// appendSet makes a request that succeeds only if it produces this version.
func (ns *nodes) appendSet(n int, version int32, dst []byte) []byte {
	w := proto.Write{Op: proto.OpSetData, Path: ns.path(n), Data: ns.value(n, version), Version: version - 1}
	return w.Append(dst)
}

func (ns *nodes) appendDelete(n int, dst []byte) []byte {
	w := proto.Write{Op: proto.OpDelete, Path: ns.path(n), Version: proto.AnyVersion}
	return w.Append(dst)
}

func (ns *nodes) appendGet(n int, watch bool, dst []byte) []byte {
	return proto.AppendBool(proto.AppendBytes(dst, ns.path(n)), watch)
}

func (ns *nodes) checkCreated(n int, body *proto.Reader) error {
	if got := body.Bytes(); !bytes.Equal(got, ns.path(n)) {
		return wrong("%q was created, want %s", got, ns.path(n))
	}
	return nil
}

func (ns *nodes) checkStat(n int, version int32, body *proto.Reader) error {
	if stat := body.StatView(); stat.Version() != version || int(stat.DataLength()) != ns.valueBytes {
		return wrong("%s has version %d and %d bytes, want %d and %d",
			ns.path(n), stat.Version(), stat.DataLength(), version, ns.valueBytes)
	}
	return nil
}

func (ns *nodes) checkData(n int, version int32, body *proto.Reader) error {
	if !bytes.Equal(body.Bytes(), ns.value(n, version)) {
		return wrong("%s does not hold what was written as version %d", ns.path(n), version)
	}
	return ns.checkStat(n, version, body)
}

// The batches below take nodes 0 to count-1 in order.

func (ns *nodes) creates(count int) batch {
	return batch{count: count, depth: ns.depth(), op: proto.OpCreate, request: ns.appendCreate, check: ns.checkCreated}
}

func (ns *nodes) sets(count int, version int32) batch {
	return batch{
		count: count, depth: ns.depth(), op: proto.OpSetData,
		request: func(n int, dst []byte) []byte { return ns.appendSet(n, version, dst) },
		check:   func(n int, body *proto.Reader) error { return ns.checkStat(n, version, body) },
	}
}

func (ns *nodes) gets(count int, version int32) batch {
	return ns.getsOf(count, func(i int) int { return i }, version, false)
}

func (ns *nodes) deletes(count int) batch {
	return batch{count: count, depth: bulkDepth, op: proto.OpDelete, request: ns.appendDelete}
}

// getsOf reads the nodes that which chooses.
func (ns *nodes) getsOf(count int, which func(i int) int, version int32, watch bool) batch {
	return batch{
		count: count, depth: ns.depth(), op: proto.OpGetData,
		request: func(i int, dst []byte) []byte { return ns.appendGet(which(i), watch, dst) },
		check:   func(i int, body *proto.Reader) error { return ns.checkData(which(i), version, body) },
	}
}

// depth keeps no more than a few megabytes in flight.
func (ns *nodes) depth() int { return min(bulkDepth, 8<<20/(ns.valueBytes+1)) }

// makeParents creates the root and the folders of count nodes.
func (ns *nodes) makeParents(c *conn, count int) error {
	return c.do(batch{count: 1 + ns.folders(count), depth: bulkDepth, op: proto.OpCreate, request: func(i int, dst []byte) []byte {
		path := []byte(ns.root)
		if i > 0 {
			path = ns.folder(i - 1)
		}
		return appendCreate(dst, path, nil, proto.OpenACL, proto.ModePersistent)
	}})
}

// fill creates count nodes with their parents.
func (ns *nodes) fill(c *conn, count int) error {
	if err := ns.makeParents(c, count); err != nil {
		return err
	}
	return c.do(ns.creates(count))
}

// checkCount checks that the root has this many descendants.
func (ns *nodes) checkCount(c *conn, want int) error {
	return c.ask(proto.OpGetAllChildrenNumber, proto.AppendString(nil, ns.root), func(_ int, body *proto.Reader) error {
		if got := int(body.Int32()); got != want {
			return wrong("%s has %d descendants, want %d", ns.root, got, want)
		}
		return nil
	})
}
