package engine

import (
	"bytes"
	"net/netip"

	"github.com/paddock-zk/paddock/proto"
)

// noIdentities is an empty vector.
var noIdentities = proto.AppendInt32(nil, int32(0))

// Encoded returns the identities as a request forwarded to the leader carries them: a vector of scheme
// and id. The caller must not change the bytes.
func (who *Credentials) Encoded() []byte { return who.encoded }

func (who *Credentials) encode() []byte {
	var pairs [][2]string
	if who.addr.IsValid() {
		pairs = append(pairs, [2]string{schemeIP, javaAddress(who.addr)})
	}
	if who.super {
		pairs = append(pairs, [2]string{schemeSuper, ""})
	}
	for _, id := range who.digests {
		pairs = append(pairs, [2]string{schemeDigest, id})
	}
	return appendPairs(nil, pairs)
}

func appendPairs(dst []byte, pairs [][2]string) []byte {
	dst = proto.AppendInt32(dst, int32(len(pairs)))
	for _, pair := range pairs {
		dst = proto.AppendString(proto.AppendString(dst, pair[0]), pair[1])
	}
	return dst
}

// Decode returns the credentials that another server vouches for. Unknown schemes give no identity,
// and neither does any part of a malformed vector. It keeps no reference to authinfo.
func (a *Auth) Decode(authinfo []byte) *Credentials {
	who := &Credentials{unchecked: a.SkipACL}
	r := proto.NewReader(authinfo)
	for n := r.Int32(); n > 0 && r.Err() == nil; n-- {
		switch scheme, id := r.Bytes(), r.Bytes(); string(scheme) {
		case schemeIP:
			if addr, err := netip.ParseAddr(string(id)); err == nil {
				who.addr = addr.Unmap().WithZone("")
			}
		case schemeDigest:
			who.digests = append(who.digests, string(id))
		case schemeSuper:
			who.super, who.unchecked = true, true
		}
	}
	if r.Err() != nil || r.Len() > 0 {
		return &Credentials{unchecked: a.SkipACL, encoded: noIdentities}
	}
	who.encoded = bytes.Clone(authinfo)
	return who
}
