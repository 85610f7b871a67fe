package engine

import "github.com/paddock-zk/paddock/proto"

// missedEventZxid marks an event that setWatches infers: the change's own zxid is not known.
const missedEventZxid proto.Zxid = -1

func (c *Client) addWatch(dst []byte, xid int32, r *proto.Reader) []byte {
	path, mode := r.Bytes(), r.Int32()
	kind := watchPersistent
	if mode == proto.AddWatchRecursive {
		kind = watchRecursive
	} else if mode != proto.AddWatchPersistent {
		r.Fail()
	}
	if r.Err() != nil || path == nil {
		return c.AppendReply(dst, xid, proto.MarshallingError, nil)
	}
	out := dst
	c.withWatchTables(path, kind, func(wt *watchTable) {
		// Under the table's lock, so that the watch sees exactly the changes above the reply's zxid.
		out = c.AppendReply(out, xid, proto.OK, proto.AppendInt32(nil, proto.OK))
		wt.add(path, c, kind)
	})
	return out
}

var kindsOfWatchType = map[int32]watchKinds{
	proto.WatchTypeChildren:   watchChildren,
	proto.WatchTypeData:       watchData,
	proto.WatchTypeAny:        watchOneShot | watchPersistent | watchRecursive,
	proto.WatchTypePersistent: watchPersistent,
	proto.WatchTypeRecursive:  watchRecursive,
}

func (c *Client) checkOrRemoveWatches(op proto.Op, r *proto.Reader) proto.Code {
	path, kinds := r.Bytes(), kindsOfWatchType[r.Int32()]
	if r.Err() != nil || kinds == 0 {
		return proto.MarshallingError
	}
	code := proto.NoWatcher
	if path == nil {
		return code
	}
	c.withWatchTables(path, kinds, func(wt *watchTable) {
		if point, w := wt.lookup(string(path), c, kinds); w != nil {
			code = proto.OK
			if op == proto.OpRemoveWatches {
				point.clear(w, kinds)
			}
		}
	})
	return code
}

// A watchList is one of the lists in a setWatches request.
type watchList struct {
	kind watchKinds
	// missed returns the event that such a watch would have got since a zxid, or zero. The node may be nil.
	missed func(n *node, since proto.Zxid) proto.EventType
}

var watchLists = [...]watchList{
	{watchData, func(n *node, since proto.Zxid) proto.EventType {
		if n == nil {
			return proto.EventDeleted
		}
		return eventIf(n.mzxid > since, proto.EventDataChanged)
	}},
	{watchData, func(n *node, _ proto.Zxid) proto.EventType { return eventIf(n != nil, proto.EventCreated) }},
	{watchChildren, func(n *node, since proto.Zxid) proto.EventType {
		if n == nil {
			return proto.EventDeleted
		}
		return eventIf(n.pzxid > since, proto.EventChildrenChanged)
	}},
	{kind: watchPersistent},
	{kind: watchRecursive},
}

func eventIf(happened bool, event proto.EventType) proto.EventType {
	if happened {
		return event
	}
	return 0
}

// setWatches restores a reconnected client's watches, and sends the events that they missed.
func (c *Client) setWatches(dst []byte, xid int32, op proto.Op, r *proto.Reader) []byte {
	since := proto.Zxid(r.Int64())
	lists := make([]proto.Strings, len(watchLists))
	if op == proto.OpSetWatches {
		lists = lists[:3] // the older request has one-shot watches only
	}
	for i := range lists {
		lists[i] = r.Strings()
	}
	if r.Err() != nil {
		return c.AppendReply(dst, xid, proto.MarshallingError, nil)
	}
	out := c.AppendEvents(dst)
	for i, paths := range lists {
		if paths.Len() == -1 { // the lists before a null one still take effect
			return c.AppendReply(out, xid, proto.MarshallingError, nil)
		}
		for path := range paths.All {
			if path == nil {
				return c.AppendReply(out, xid, proto.MarshallingError, nil)
			}
			out = c.restoreWatch(out, &watchLists[i], path, since)
		}
	}
	return c.AppendReply(out, xid, proto.OK, nil)
}

func (c *Client) restoreWatch(dst []byte, list *watchList, path []byte, since proto.Zxid) []byte {
	var event proto.EventType
	c.withWatchTables(path, list.kind, func(wt *watchTable) {
		if list.missed != nil {
			event = list.missed(c.tree.find(c.tree.key(orRoot(path))), since)
		}
		if event == 0 {
			wt.add(path, c, list.kind)
		}
	})
	if event == 0 {
		return dst
	}
	c.collected++
	return proto.AppendEvent(dst, missedEventZxid, event, path)
}
