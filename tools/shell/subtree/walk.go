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
	stack := []Node{{Path: w.Root, Last: true}}
	var round []Node
	var calls [windowCalls]*client.Call
	for len(stack) > 0 {
		rest := max(len(stack)-windowCalls, 0)
		round, stack = append(round[:0], stack[rest:]...), stack[:rest]
		for i, node := range round {
			if node.Listing == nil {
				calls[i] = s.Read(proto.OpGetChildren2, node.Path, w.Watch)
			}
		}
		for i, node := range round {
			if node.Listing == nil {
				node.Listing = new(Listing)
				node.Err = calls[i].Decode(ctx, func(r *proto.Reader) {
					node.Children, node.Stat = client.SortedStrings(r), r.Stat()
				})
				if errors.Is(node.Err, proto.NoNode) && node.Depth > 0 {
					continue
				}
				if node.Err != nil && !errors.Is(node.Err, proto.NoAuth) {
					return node.Err
				}
				stack = w.pushChildren(stack, node)
			}
			stack = append(stack, node)
		}
		for top := len(stack) - 1; top >= 0 && stack[top].Listing != nil; top-- {
			if err := visit(stack[top]); err != nil {
				return err
			}
			stack[top], stack = Node{}, stack[:top]
		}
	}
	return nil
}

func (w Walk) pushChildren(stack []Node, parent Node) []Node {
	if parent.Depth == w.MaxDepth {
		return stack
	}
	stack = slices.Grow(stack, len(parent.Children)+1)
	for i, name := range slices.Backward(parent.Children) {
		stack = append(stack, Node{Path: Join(parent.Path, name), Depth: parent.Depth + 1, Last: i == len(parent.Children)-1})
	}
	return stack
}
