package shell

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"

	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

// walkTo returns the walk of the command's path, as deep as -d says.
func (in *invocation) walkTo(fallback int64) (subtree.Walk, error) {
	depth, err := in.number("d", fallback, 0, math.MaxInt32)
	return subtree.Walk{Root: in.words[0], MaxDepth: int(depth)}, err
}

// survey runs a walk that reports each node it may not read, and goes on.
func (in *invocation) survey(walk subtree.Walk, visit func(subtree.Node) error) error {
	progress := in.console.progress("Read")
	return walk.Run(in.ctx, in.session, func(node subtree.Node) error {
		progress(1)
		err := visit(node)
		in.fail(node.Err)
		return err
	})
}

func (in *invocation) printPath(path string) error {
	if in.json {
		return in.console.printJSON(report{Path: path})
	}
	return in.console.print(path)
}

// listRecursively keeps zkCli's order: all of a node's children, and then what lies under each.
func listRecursively(in *invocation) error {
	return in.survey(subtree.Walk{Root: in.words[0], MaxDepth: -1, Watch: in.watch()}, func(node subtree.Node) (err error) {
		if node.Depth == 0 {
			err = in.printPath(node.Path)
		}
		for _, name := range node.Children {
			err = in.printPath(subtree.Join(node.Path, name))
		}
		return err
	})
}

func tree(in *invocation) error {
	walk, err := in.walkTo(-1)
	if err != nil {
		return err
	}
	margins := []string{""} // for the children of the latest node at each depth
	return in.survey(walk, func(node subtree.Node) error {
		if in.json || node.Depth == 0 {
			return in.printPath(node.Path)
		}
		margin, branch, below := margins[node.Depth-1], "├── ", "│   "
		if node.Last {
			branch, below = "└── ", "    "
		}
		if len(node.Children) > 0 {
			margins = append(margins[:node.Depth], margin+below)
		}
		return in.console.print(margin + branch + path.Base(node.Path))
	})
}

func find(in *invocation) error {
	walk, err := in.walkTo(-1)
	if err != nil {
		return err
	}
	glob := in.options["name"]
	if _, err := path.Match(glob, ""); err != nil {
		return in.misuse("-name %s: %v", glob, err)
	}
	pattern, err := regexp.Compile(in.options["data"])
	if err != nil {
		return in.misuse("-data: %v", err)
	}
	search := subtree.NewSearch(in.ctx, in.session, pattern, in.printPath)
	err = in.survey(walk, func(node subtree.Node) error {
		named, _ := path.Match(glob, path.Base(node.Path)) // checked above
		switch {
		case in.has("name") && !named, in.has("e") && node.Stat.EphemeralOwner == 0:
			return nil
		case in.has("data"):
			return search.Add(node)
		}
		return in.printPath(node.Path)
	})
	return cmp.Or(err, search.Finish())
}

type usage struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Nodes int64  `json:"nodes"`
}

// diskUsage prints each subtree's totals when the walk leaves it, so that the last line is the sum.
func diskUsage(in *invocation) error {
	shown, err := in.walkTo(1)
	if err != nil {
		return err
	}
	var open []usage // the shown ancestors of the latest node
	leave := func(depth int) (err error) {
		for ; len(open) > depth; open = open[:len(open)-1] {
			u := open[len(open)-1]
			err = in.result(u, fmt.Sprintf("%d\t%d\t%s", u.Bytes, u.Nodes, u.Path))
		}
		return err
	}
	if in.editor != nil && !in.json {
		in.console.note("bytes\tnodes\tpath")
	}
	err = in.survey(subtree.Whole(shown.Root), func(node subtree.Node) error {
		err := leave(node.Depth)
		if node.Depth <= shown.MaxDepth {
			open = append(open, usage{Path: node.Path})
		}
		for i := range open {
			open[i].Bytes += int64(node.Stat.DataLength)
			open[i].Nodes++
		}
		return err
	})
	if err != nil {
		return err
	}
	return leave(0)
}
