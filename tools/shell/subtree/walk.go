// Package subtree reads, writes and deletes whole subtrees, at the speed of the server and not of the round trip.
//
// Nothing here is atomic. A walk sees each node at a different moment, and passes over those that vanish.
package subtree

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// reserved is the server's own subtree.
const reserved = "/zookeeper"

// A Node is what a walk finds.
type Node struct {
	Path  string
	Depth int  // 0 for the root of the walk
	Last  bool // among its siblings
	*Listing
}

// A Listing is the server's answer about a node.
type Listing struct {
	Stat     proto.Stat
	Children []string // sorted
	Err      error    // matches proto.NoAuth if the node may not be read; the rest is then zero
}

// A Walk describes a traversal.
type Walk struct {
	Root     string
	MaxDepth int  // negative for no limit
	Watch    bool // leave a child watch on every node
}

// Whole is the walk of everything at and under root.
func Whole(root string) Walk { return Walk{Root: root, MaxDepth: -1} }

// Join returns the path of a child.
func Join(parent, name string) string { return strings.TrimSuffix(parent, "/") + "/" + name }

// Contains reports whether path is root or lies under it.
func Contains(root, path string) bool { return strings.HasPrefix(path+"/", Join(root, "")) }

// Run visits parents before their children, and siblings by name.
//
// The stack holds the nodes still to visit, the next on top. Each round lists the top window of them at once and
// slips their children in beneath each. Asking only for siblings together would cost a round trip for every
// directory, and most real directories are tiny.
func (w Walk) Run(ctx context.Context, s *client.Session, visit func(Node) error) error {
	stack := backlog{{Path: w.Root, Last: true}}
	var round []Node
	var calls [windowCalls]*client.Call
	for len(stack) > 0 {
		for round = round[:0]; len(stack) > 0 && len(round) < windowCalls; {
			node := stack.pop()
			if node.Listing == nil {
				calls[len(round)] = s.Read(proto.OpGetChildren2, node.Path, w.Watch)
			}
			round = append(round, node)
		}
		for i, node := range slices.Backward(round) {
			if node.Listing == nil {
				node.Listing = list(ctx, calls[i])
				calls[i] = nil
				if errors.Is(node.Err, proto.NoNode) && node.Depth > 0 {
					continue
				}
				if node.Err != nil && !errors.Is(node.Err, proto.NoAuth) {
					return node.Err
				}
				if len(node.Children) > 0 && node.Depth != w.MaxDepth {
					stack = append(stack, due{node, node.Children})
				}
			}
			stack = append(stack, due{Node: node})
		}
		for len(stack) > 0 && stack[len(stack)-1].listed() {
			if err := visit(stack.pop()); err != nil {
				return err
			}
		}
	}
	return nil
}

func list(ctx context.Context, call *client.Call) *Listing {
	l := new(Listing)
	l.Err = call.Decode(ctx, func(r *proto.Reader) { l.Children, l.Stat = client.SortedStrings(r), r.Stat() })
	return l
}

// A due is a node, or if it has names, those children of the node. They get their paths only when their turn comes,
// since a round may find millions.
type due struct {
	Node
	names []string
}

func (d due) listed() bool { return d.names == nil && d.Listing != nil }

type backlog []due

func (b *backlog) pop() Node {
	top := &(*b)[len(*b)-1]
	node := top.Node
	if top.names != nil {
		node = Node{Path: Join(top.Path, top.names[0]), Depth: top.Depth + 1, Last: len(top.names) == 1}
		top.names = top.names[1:]
	}
	if len(top.names) == 0 {
		*top, *b = due{}, (*b)[:len(*b)-1]
	}
	return node
}
