package proto

// A ConnectRequest is the first frame of a connection.
type ConnectRequest struct {
	LastZxidSeen Zxid
	TimeoutMs    int32
	Session      SessionID // zero asks for a new session
	Password     []byte
	// HasReadOnly tells whether the frame ends in the read-only flag, which older clients lack.
	HasReadOnly, ReadOnly bool
}

// Append appends the request as a frame.
func (c *ConnectRequest) Append(dst []byte) []byte {
	dst, start := BeginFrame(dst)
	dst = AppendInt64(AppendInt32(dst, int32(0)), c.LastZxidSeen)
	dst = AppendBytes(AppendInt64(AppendInt32(dst, c.TimeoutMs), c.Session), c.Password)
	if c.HasReadOnly {
		dst = AppendBool(dst, c.ReadOnly)
	}
	return EndFrame(dst, start)
}

// ParseConnectRequest decodes a frame's content.
func ParseConnectRequest(frame []byte) (ConnectRequest, error) {
	r := NewReader(frame)
	r.Int32() // protocol version, which ZooKeeper ignores
	c := ConnectRequest{
		LastZxidSeen: Zxid(r.Int64()), TimeoutMs: r.Int32(), Session: SessionID(r.Int64()), Password: r.Bytes(),
	}
	c.HasReadOnly = r.Len() > 0
	c.ReadOnly = c.HasReadOnly && r.Bool()
	return c, r.Err()
}

// A ConnectResponse answers a ConnectRequest. A zero timeout, session and password mean "expired".
type ConnectResponse struct {
	TimeoutMs int32
	Session   SessionID
	Password  Password
	// HasReadOnly must equal the request's.
	HasReadOnly, ReadOnly bool
}

// Append appends the response as a frame.
func (c *ConnectResponse) Append(dst []byte) []byte {
	dst, start := BeginFrame(dst)
	dst = AppendInt32(AppendInt32(dst, int32(0)), c.TimeoutMs)
	dst = AppendBytes(AppendInt64(dst, c.Session), c.Password[:])
	if c.HasReadOnly {
		dst = AppendBool(dst, c.ReadOnly)
	}
	return EndFrame(dst, start)
}

// ParseConnectResponse decodes a frame's content.
func ParseConnectResponse(frame []byte) (ConnectResponse, error) {
	r := NewReader(frame)
	r.Int32() // protocol version
	c := ConnectResponse{TimeoutMs: r.Int32(), Session: SessionID(r.Int64())}
	copy(c.Password[:], r.Bytes())
	c.HasReadOnly = r.Len() > 0
	c.ReadOnly = c.HasReadOnly && r.Bool()
	return c, r.Err()
}
