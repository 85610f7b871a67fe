package engine

import (
	"bytes"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// may reports whether acl gives who any one of perms.
func (who *Credentials) may(perms proto.Perm, acl proto.ACL) bool {
	if who.unchecked || isOpen(acl) {
		return true
	}
	for g := range acl.All {
		if g.Perms&perms != 0 && who.is(g) {
			return true
		}
	}
	return false
}

func (who *Credentials) is(g proto.Grant) bool {
	switch string(g.Scheme) {
	case schemeWorld:
		return string(g.ID) == idAnyone
	case schemeIP:
		return parseNetwork(string(g.ID)).Contains(who.addr)
	case schemeDigest:
		return slices.ContainsFunc(who.digests, func(id string) bool { return id == string(g.ID) }) // compared in place, without a copy
	}
	return false
}

// parseNetwork reads "address" or "address/bits". It returns the invalid Prefix for anything else.
func parseNetwork(id string) netip.Prefix {
	host, length, hasLength := strings.Cut(id, "/")
	addr := parseAddress(host)
	bits := addr.BitLen()
	if hasLength {
		var err error
		if bits, err = strconv.Atoi(length); err != nil {
			return netip.Prefix{}
		}
	}
	return netip.PrefixFrom(addr, bits)
}

// parseAddress reads IPv4 by ZooKeeper's rule, under which 010 is ten and not an error.
func parseAddress(host string) netip.Addr {
	if strings.Contains(host, ":") {
		if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
			return addr
		}
		return netip.Addr{}
	}
	var octets [4]byte
	for i := range octets {
		part, rest, more := strings.Cut(host, ".")
		value, err := strconv.Atoi(part)
		if err != nil || value < 0 || value > 255 || more != (i < len(octets)-1) {
			return netip.Addr{}
		}
		octets[i], host = byte(value), rest
	}
	return netip.AddrFrom4(octets)
}

// resolve checks an ACL from a request and returns the one to store: without repeats, and with each
// "auth" entry replaced by who's identities. It returns nil if the ACL is invalid or would pass maxBytes.
func (a *Auth) resolve(acl proto.ACL, who *Credentials, maxBytes int) proto.ACL {
	if isOpen(acl) {
		return acl
	}
	type distinct struct {
		perms      proto.Perm
		scheme, id string
		nullID     bool
	}
	seen := map[distinct]bool{}
	var grants []proto.Grant
	for g := range acl.All {
		entry := distinct{g.Perms, string(g.Scheme), string(g.ID), g.ID == nil}
		if seen[entry] {
			continue
		}
		seen[entry] = true
		if entry.scheme != schemeAuth || len(who.digests) == 0 {
			if !a.validID(entry.scheme, entry.id) {
				return nil
			}
			grants = append(grants, g)
			continue
		}
		for _, id := range who.digests {
			grants = append(grants, proto.Grant{Perms: g.Perms, Scheme: []byte(schemeDigest), ID: []byte(id)})
			if maxBytes -= len(id); maxBytes < 0 {
				return nil
			}
		}
	}
	if len(grants) == 0 {
		return nil
	}
	return proto.MakeACL(grants...)
}

func (a *Auth) validID(scheme, id string) bool {
	switch scheme {
	case schemeWorld:
		return id == idAnyone
	case schemeIP:
		return parseNetwork(id).IsValid()
	case schemeDigest:
		return a.DigestHash != 0 && strings.Count(strings.TrimRight(id, ":"), ":") == 1
	}
	return false
}

// maskDigests hides password hashes from a reader without the admin permission.
func maskDigests(acl proto.ACL) proto.ACL {
	var grants []proto.Grant
	for g := range acl.All {
		if user, _, found := bytes.Cut(g.ID, []byte(":")); found && string(g.Scheme) == schemeDigest {
			g.ID = append(bytes.Clone(user), ":x"...)
		}
		grants = append(grants, g)
	}
	return proto.MakeACL(grants...)
}
