// Package logdump prints the operations in a transaction log of Paddock or ZooKeeper.
package logdump

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/stored"
)

const followInterval = 100 * time.Millisecond

// Options say what is printed, and how.
type Options struct {
	Filter
	Data, JSON bool
	// Follow waits for more until the context ends. Without From, it begins at the log's present end.
	Follow bool
	// Top asks for a summary instead, with so many paths and sessions.
	Top int
}

// Run prints all that can be read of the named sources, and then fails with each damage that it has met.
func Run(ctx context.Context, c *stored.Console, names []string, o Options) error {
	d := &dump{Options: o, Console: c, formatter: formatter{withData: o.Data}}
	emit := d.printText
	var sum *summary
	switch {
	case o.Top > 0:
		sum = newSummary()
		emit = sum.add
	case o.JSON:
		emit = d.printJSON
	}
	d.emit = func(op *operation) error {
		if !d.passes(op) {
			return nil
		}
		return emit(op)
	}
	var failures []error
	for _, name := range names {
		if err := d.read(ctx, name); err != nil && !errors.Is(err, stored.ErrStop) {
			failures = append(failures, err)
		}
	}
	if sum != nil && len(failures) < len(names) {
		failures = append(failures, sum.print(c, o.Top, o.JSON))
	}
	return errors.Join(append(d.damage, failures...)...)
}

type dump struct {
	Options
	*stored.Console
	expander
	formatter
	emit   func(*operation) error
	damage []error
}

func (d *dump) printText(op *operation) error {
	_, err := d.Out.Write(d.append(d.Out.AvailableBuffer(), op))
	return err
}

func (d *dump) printJSON(op *operation) error {
	_, err := d.Out.Write(d.json(op))
	return err
}

func (d *dump) read(ctx context.Context, name string) error {
	source, err := d.Open(name)
	if err != nil {
		return err
	}
	read, err := source.Log(max(d.From.ZxidOr(0)-1, stored.Oldest))
	if err != nil {
		return err
	}
	if !d.Follow {
		return read(d.visit, d.noteDamage)
	}
	if !d.From.IsSet() {
		if err := read(func(proto.Txn) error { return nil }, func(error) error { return nil }); err != nil {
			return err
		}
		d.Logger.Info("waiting for new transactions; --from shows earlier ones too")
	}
	for ticks := time.Tick(followInterval); ; {
		if err := errors.Join(read(d.visit, stored.Refuse), d.Out.Flush()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (d *dump) visit(txn proto.Txn) error {
	h := txn.Header()
	if h.Zxid > d.To.ZxidOr(stored.End) { // a time proves nothing, since a leader's clock may be set back
		return stored.ErrStop
	}
	if !d.passesTxn(&h) {
		return nil
	}
	if err := d.expand(txn, d.emit); errors.Is(err, proto.ErrMalformed) {
		return d.noteDamage(err)
	} else if err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

func (d *dump) noteDamage(damage error) error {
	d.damage = append(d.damage, damage)
	return nil
}
