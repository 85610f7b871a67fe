package engine

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const (
	schemeWorld  = "world"
	schemeAuth   = "auth"
	schemeDigest = "digest"
	schemeIP     = "ip"
	schemeSuper  = "super"
	idAnyone     = "anyone"
)

// maxIdentityBytes bounds the credentials of one connection, which every ACL check walks. It is room
// for some thousand users; real clients send one or two.
const maxIdentityBytes = 64 << 10

// Auth holds the settings that decide who a client is.
type Auth struct {
	SkipACL      bool
	DigestHash   crypto.Hash // zero turns the digest scheme off
	SuperDigests []string
}

// Credentials are what a connection has proved. They never change: authenticating makes new ones,
// so a request in flight keeps those that it was sent with.
type Credentials struct {
	addr      netip.Addr
	digests   []string
	super     bool
	unchecked bool // super, or ACLs are off
	encoded   []byte
}

// Connect returns the credentials that come with an address.
func (a *Auth) Connect(addr netip.Addr) *Credentials {
	who := &Credentials{addr: addr.Unmap().WithZone(""), unchecked: a.SkipACL}
	who.encoded = who.encode()
	return who
}

// Authenticate returns who with one more credential. A wrong password is no error: it gives an
// identity that matches nothing.
func (a *Auth) Authenticate(who *Credentials, scheme, credential []byte) (*Credentials, error) {
	switch {
	case string(scheme) == schemeIP:
		return who, nil
	case string(scheme) != schemeDigest || a.DigestHash == 0:
		return nil, fmt.Errorf("unknown authentication scheme %.64q", scheme)
	case credential == nil:
		return nil, errors.New("null digest credential")
	}
	hash := a.DigestHash.New()
	hash.Write(credential)
	user, _, _ := bytes.Cut(credential, []byte(":"))
	id := string(user) + ":" + base64.StdEncoding.EncodeToString(hash.Sum(nil))
	if slices.Contains(who.digests, id) {
		return who, nil
	}
	size := len(id)
	for _, held := range who.digests {
		size += len(held)
	}
	if size > maxIdentityBytes {
		return nil, fmt.Errorf("the connection's identities would pass the limit of %d bytes", maxIdentityBytes)
	}
	next := *who
	next.digests = append(slices.Clip(who.digests), id)
	if slices.Contains(a.SuperDigests, id) {
		next.super, next.unchecked = true, true
	}
	next.encoded = next.encode()
	return &next, nil
}

// appendWhoAmI appends the identities as a vector of scheme and user name.
func (who *Credentials) appendWhoAmI(dst []byte) []byte {
	pairs := [][2]string{{schemeIP, javaAddress(who.addr)}}
	if who.super {
		pairs = append(pairs, [2]string{schemeSuper, ""})
	}
	for _, id := range who.digests {
		user, _, _ := strings.Cut(id, ":")
		pairs = append(pairs, [2]string{schemeDigest, user})
	}
	return appendPairs(dst, pairs)
}

// javaAddress spells an address as ZooKeeper does: IPv6 has all eight groups, without leading zeros.
func javaAddress(addr netip.Addr) string {
	if !addr.Is6() {
		return addr.String()
	}
	b, groups := addr.As16(), make([]string, 8)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", uint16(b[2*i])<<8|uint16(b[2*i+1]))
	}
	return strings.Join(groups, ":")
}
