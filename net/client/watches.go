package client

import (
	"iter"

	"github.com/paddock-zk/paddock/proto"
)

// A watchKind numbers the lists of setWatches2, in their order on the wire.
type watchKind int

const (
	dataWatch watchKind = iota
	existWatch
	childWatch
	persistentWatch
	recursiveWatch
	watchKinds
)

// restoreBatchBytes keeps each setWatches far below any usual jute.maxbuffer.
const restoreBatchBytes = 128 << 10

type watch struct {
	kind watchKind
	path string // as the server knows it
}

// watches mirrors what the server holds for a connection, to be set again on the next.
type watches map[watch]struct{}

var (
	endedByEvent = map[proto.EventType][]watchKind{
		proto.EventCreated:         {dataWatch, existWatch},
		proto.EventDataChanged:     {dataWatch, existWatch},
		proto.EventDeleted:         {dataWatch, existWatch, childWatch},
		proto.EventChildrenChanged: {childWatch},
	}
	endedByRemoval = map[int32][]watchKind{
		proto.WatchTypeChildren:   {childWatch},
		proto.WatchTypeData:       {dataWatch, existWatch},
		proto.WatchTypeAny:        {dataWatch, existWatch, childWatch, persistentWatch, recursiveWatch},
		proto.WatchTypePersistent: {persistentWatch},
		proto.WatchTypeRecursive:  {recursiveWatch},
	}
)

func (w watches) remove(path string, kinds []watchKind) {
	for _, kind := range kinds {
		delete(w, watch{kind, path})
	}
}

func (w watches) fired(event Event) { w.remove(event.Path, endedByEvent[event.Type]) }

// answered records what a request did to the watches, given its outcome.
func (w watches) answered(op proto.Op, request []byte, code proto.Code) {
	r := proto.NewReader(request)
	path := r.Bytes()
	add := func(kind watchKind, asked bool) {
		if asked {
			w[watch{kind, string(path)}] = struct{}{}
		}
	}
	switch {
	case op == proto.OpExists && code == proto.NoNode:
		add(existWatch, r.Bool())
	case code != proto.OK:
	case op == proto.OpExists, op == proto.OpGetData:
		add(dataWatch, r.Bool())
	case op == proto.OpGetChildren, op == proto.OpGetChildren2:
		add(childWatch, r.Bool())
	case op == proto.OpAddWatch:
		recursive := r.Int32() == proto.AddWatchRecursive
		add(recursiveWatch, recursive)
		add(persistentWatch, !recursive)
	case op == proto.OpRemoveWatches:
		w.remove(string(path), endedByRemoval[r.Int32()])
	}
}

// restore yields the requests that set every watch again, and fire those that missed a change after seen.
func (w watches) restore(seen proto.Zxid) iter.Seq2[proto.Op, []byte] {
	return func(yield func(proto.Op, []byte) bool) {
		var lists [watchKinds][]string
		size, left := 0, len(w)
		for watch := range w {
			lists[watch.kind] = append(lists[watch.kind], watch.path)
			size += proto.LengthBytes + len(watch.path)
			if left--; left > 0 && size < restoreBatchBytes {
				continue
			}
			op, sent := proto.OpSetWatches2, lists[:]
			if len(lists[persistentWatch])+len(lists[recursiveWatch]) == 0 {
				op, sent = proto.OpSetWatches, lists[:persistentWatch] // servers before 3.6 know only this one
			}
			body := proto.AppendInt64(nil, seen)
			for _, list := range sent {
				body = proto.AppendStrings(body, list)
			}
			if !yield(op, body) {
				return
			}
			lists, size = [watchKinds][]string{}, 0
		}
	}
}

// ForgetWatches keeps the watches of a proto.WatchType on a path from being restored on the next connection.
func (s *Session) ForgetWatches(path string, watchType int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches.remove(s.ServerPath(path), endedByRemoval[watchType])
}
