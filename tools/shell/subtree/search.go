package subtree

import (
	"context"
	"errors"
	"regexp"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A Search finds the nodes whose data matches a pattern, among those it is given and in their order.
type Search struct {
	ctx     context.Context
	session *client.Session
	pattern *regexp.Regexp
	found   func(path string) error
	window  window
}

// NewSearch returns a search that calls found from within Add and Finish.
func NewSearch(ctx context.Context, s *client.Session, pattern *regexp.Regexp, found func(string) error) *Search {
	return &Search{ctx: ctx, session: s, pattern: pattern, found: found}
}

// Add asks for a node's data, unless the walk could not read the node.
func (s *Search) Add(node Node) error {
	if node.Err != nil {
		return nil
	}
	finish := fetch(s.ctx, s.session, node, false)
	return s.window.add(int(node.Stat.DataLength), func() error {
		record, err := finish()
		if err == nil && s.pattern.Match(record.Data) {
			return s.found(node.Path)
		}
		if errors.Is(err, proto.NoNode) {
			return nil
		}
		return err
	})
}

// Finish waits for the remaining answers.
func (s *Search) Finish() error { return s.window.drain() }
