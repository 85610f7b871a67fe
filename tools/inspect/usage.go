package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/tools/terminal"
)

// A size is that of a subtree. Paths count, because the server holds each in full.
type size struct {
	path                        []byte
	nodes, pathBytes, dataBytes int64
}

func (s *size) total() int64 { return s.pathBytes + s.dataBytes }

func usage(j *job) error {
	walk, r, err := j.walk()
	if err != nil {
		return err
	}
	top, depth := r.Path, cmp.Or(j.depth, 1)
	var sizes []size
	var open []int // the subtrees that the walk is in, by level
	for at, more := 0, true; more; {
		if at <= depth {
			open, sizes = append(open[:at], len(sizes)), append(sizes, size{path: r.Path})
		}
		for _, i := range open {
			s := &sizes[i]
			s.nodes, s.pathBytes, s.dataBytes = s.nodes+1, s.pathBytes+int64(len(r.Path)), s.dataBytes+int64(len(r.Data))
		}
		if more = walk.Next(r); more {
			at = level(top, r.Path)
		}
	}
	slices.SortFunc(sizes, func(a, b size) int {
		if a.total() == b.total() {
			return bytes.Compare(a.path, b.path)
		}
		return cmp.Compare(b.total(), a.total())
	})
	if j.top > 0 {
		sizes = sizes[:min(len(sizes), j.top)]
	}
	return j.printSizes(sizes)
}

func (j *job) printSizes(sizes []size) (err error) {
	if !j.asJSON {
		fmt.Fprintf(j.Out, "%14s %14s %10s  %s\n", "BYTES", "DATA", "NODES", "PATH")
	}
	for i := 0; i < len(sizes) && err == nil; i++ {
		if s := &sizes[i]; j.asJSON {
			err = j.JSON(struct {
				Path      string `json:"path"`
				Bytes     int64  `json:"bytes"`
				DataBytes int64  `json:"dataBytes"`
				Nodes     int64  `json:"nodes"`
			}{string(s.path), s.total(), s.dataBytes, s.nodes})
		} else {
			_, err = fmt.Fprintf(j.Out, "%14d %14d %10d  %s\n", s.total(), s.dataBytes, s.nodes, terminal.AppendWord(nil, s.path))
		}
	}
	return err
}
