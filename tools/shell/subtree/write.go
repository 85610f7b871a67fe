package subtree

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// Written counts what Write did.
type Written struct {
	Created int `json:"created"`
	// Ephemeral nodes are passed over: they stand for a live session, and a copy would hold its lock for ever.
	Ephemeral int `json:"skippedEphemeral"`
}

// Write creates the records under root, and root's missing parents. It changes no node that exists: that is an
// error, except for a root of "/", which is left as it is.
//
// An ACL may forbid the writer to create the node's children, and an open one for the time being would expose
// the node. So Write works in a session of its own with a random credential, grants that what it needs, and
// takes the grant back at the end.
func Write(ctx context.Context, s *client.Session, root string, source Source, progress func(int)) (Written, error) {
	own, err := s.Sibling(ctx)
	if err != nil {
		return Written{}, err
	}
	defer own.Close()
	w := writer{ctx: ctx, session: own, root: root, progress: progress}
	err = source(w.create)
	w.ctx = context.WithoutCancel(ctx) // what was sent is counted and gets its ACL, even after an interrupt
	for len(w.window.steps) > 0 {
		err = cmp.Or(err, w.window.drain())
	}
	if err = cmp.Or(err, w.revoke()); err == nil {
		_, err = s.Ask(proto.OpSync, "/").Wait(ctx) // s may be on another server
	}
	return w.Written, err
}

type writer struct {
	Written
	ctx      context.Context
	session  *client.Session
	root     string
	progress func(int)

	window        window
	authenticated bool
	granted       []Record // the nodes that carry the writer's grant, with their full paths and true ACLs
}

func (w *writer) create(record Record) error {
	path := w.root
	if record.Path != "/" {
		path = Join(w.root, record.Path[1:])
	}
	if record.Mode.Ephemeral() {
		w.Ephemeral++
		return nil
	}
	if path == "/" {
		return nil
	}
	if record.Path == "/" {
		if err := w.session.CreateParents(w.ctx, path, proto.OpenACL); err != nil {
			return err
		}
	}
	request := proto.Write{Data: record.Data, ACL: record.ACL, Mode: record.Mode, TTLMs: record.TTLMs}
	if record.ACL == nil {
		request.ACL = proto.OpenACL
	}
	grants := record.HasChildren && !anyoneMayCreate(request.ACL)
	if grants {
		if !w.authenticated {
			if _, err := w.session.AddAuth("digest", "zk-cli:"+rand.Text()).Wait(w.ctx); err != nil {
				return err
			}
			w.authenticated = true
		}
		own := proto.Grant{Perms: proto.PermCreate | proto.PermAdmin, Scheme: []byte("auth"), ID: []byte{}}
		request.ACL = proto.MakeACL(append(slices.Collect(record.ACL.All), own)...)
	}
	call := w.session.Create(path, request)
	err := w.window.add(len(record.Data), func() error {
		// Not w.ctx: a node whose reply is passed over would keep the grant.
		if _, err := call.Wait(context.Background()); err != nil {
			return err
		}
		if grants {
			w.granted = append(w.granted, Record{Path: path, ACL: record.ACL})
		}
		w.Created++
		w.progress(1)
		return w.ctx.Err()
	})
	// Only a topmost node can exist already. Its children must wait, or they would land in the existing node.
	if top := record.Path == "/" || strings.LastIndexByte(path, '/') == 0; err == nil && top && record.HasChildren {
		return w.window.drain()
	}
	return err
}

func anyoneMayCreate(acl proto.ACL) bool {
	for grant := range acl.All {
		if string(grant.Scheme) == "world" && grant.Perms&proto.PermCreate != 0 {
			return true
		}
	}
	return false
}

func (w *writer) revoke() error {
	if len(w.granted) == 0 {
		return nil
	}
	if err := w.session.Ready(w.ctx); err != nil {
		return err
	}
	for _, record := range w.granted {
		if err := w.window.setACL(w.ctx, w.session, record.Path, record.ACL); err != nil {
			return err
		}
	}
	return w.window.drain()
}
