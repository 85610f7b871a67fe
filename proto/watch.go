package proto

// An EventType says what happened to a watched node.
type EventType int32

// The events that a server sends.
const (
	EventCreated         EventType = 1
	EventDeleted         EventType = 2
	EventDataChanged     EventType = 3
	EventChildrenChanged EventType = 4
)

// The modes of addWatch.
const (
	AddWatchPersistent int32 = 0
	AddWatchRecursive  int32 = 1
)

// The watch types of checkWatches and removeWatches.
const (
	WatchTypeChildren   int32 = 1
	WatchTypeData       int32 = 2
	WatchTypeAny        int32 = 3
	WatchTypePersistent int32 = 4
	WatchTypeRecursive  int32 = 5
)

// stateConnected is the only session state that a server reports; clients make up the others.
const stateConnected int32 = 3

// AppendEvent appends a notification frame.
func AppendEvent(dst []byte, zxid Zxid, event EventType, path []byte) []byte {
	dst, start := BeginReply(dst, XidEvent, zxid, OK)
	dst = AppendBytes(AppendInt32(AppendInt32(dst, event), stateConnected), path)
	return EndFrame(dst, start)
}

// Event reads the body of a notification.
func (r *Reader) Event() (event EventType, path []byte) {
	event = EventType(r.Int32())
	if r.Int32() != stateConnected {
		r.Fail()
	}
	return event, r.Bytes()
}
