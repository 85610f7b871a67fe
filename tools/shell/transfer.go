package shell

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/terminal"
)

const defaultDeleteBatch = 1000

func deleteAll(in *invocation) error {
	batch, err := in.number("b", defaultDeleteBatch, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	return subtree.Delete(in.ctx, in.session, in.words[0], max(int(batch), 1), in.console.progress("Deleted"))
}

func copyNodes(in *invocation) error {
	walk, to := subtree.Walk{Root: in.words[0]}, in.words[1]
	if in.has("r") || in.has("R") {
		if walk.MaxDepth = -1; subtree.Contains(walk.Root, to) {
			return fmt.Errorf("cannot copy %s into itself, at %s", walk.Root, to)
		}
	}
	return in.writeNodes(to, subtree.Read(in.ctx, in.session, walk, !in.has("noacl")))
}

func (in *invocation) writeNodes(root string, source subtree.Source) error {
	written, err := subtree.Write(in.ctx, in.session, root, source, in.console.progress("Created"))
	if written.Created > 0 && (!in.json || err != nil) {
		in.console.note(fmt.Sprintf("Created %s at %s", nodes(written.Created), root))
	}
	if err != nil {
		return err
	}
	if !in.json && written.Ephemeral > 0 {
		in.console.note(fmt.Sprintf("Skipped %s: ephemeral ones belong to their sessions", nodes(written.Ephemeral)))
	}
	return in.result(written)
}

func nodes(count int) string {
	if count == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", count)
}

func export(in *invocation) error {
	root, progress := in.words[0], in.console.progress("Exported")
	read := subtree.Read(in.ctx, in.session, subtree.Whole(root), !in.has("noacl"))
	write := func(out io.Writer) error {
		// Export writes whole lines, and escaped JSON is the same JSON.
		safe := writerFunc(func(p []byte) (int, error) {
			progress(1)
			_, err := io.WriteString(out, terminal.Escape(string(p)))
			return len(p), err
		})
		return subtree.Export(safe, root, read)
	}
	if len(in.words) == 1 || in.words[1] == "-" {
		return write(in.console.results)
	}
	return save(in.words[1], write)
}

func importNodes(in *invocation) error {
	file, err := in.openToReread(in.words[0])
	if err != nil {
		return err
	}
	defer file.Close()
	keepOpen := context.AfterFunc(in.ctx, func() { file.Close() }) // so that an interrupt ends a long check
	archive, err := subtree.CheckArchive(file)
	if !keepOpen() {
		return in.ctx.Err()
	} else if err != nil {
		return fmt.Errorf("nothing was imported: %s: %w", in.words[0], err)
	}
	root := append(in.words, archive.Root)[1]
	if err := checkPath(root, false); err != nil {
		return err
	}
	return in.writeNodes(root, func(emit func(subtree.Record) error) error {
		return archive.Source(func(r subtree.Record) error {
			if in.has("noacl") {
				r.ACL = nil
			}
			return emit(r)
		})
	})
}
