// Config publishes a JSON document, or follows it as a service follows its settings.
//
// The settings are one node, so that nobody sees half of a change.
package main

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/examples/internal/recipe"
)

func main() {
	recipe.Main("config", func(ctx context.Context, o recipe.Options) error {
		switch {
		case flag.Arg(0) == "set" && flag.NArg() == 2:
			return publish(ctx, o, []byte(flag.Arg(1)))
		case flag.Arg(0) == "watch" && flag.NArg() == 1:
			return recipe.UnlessStopped(ctx, follow(ctx, o, apply))
		}
		return errors.New("usage: config [flags] set JSON | config [flags] watch")
	})
}

// apply stands for yours. It checks before it changes anything, so a bad edit leaves the last good settings.
func apply(document []byte) {
	if settings, err := parse(document); err != nil {
		fmt.Println("ignored:", err)
	} else {
		fmt.Printf("using %q\n", settings)
	}
}

func parse(document []byte) (settings map[string]string, err error) {
	if err := json.Unmarshal(document, &settings); err != nil {
		return nil, fmt.Errorf("the settings must be a JSON object of strings: %w", err)
	}
	if settings == nil {
		return nil, errors.New("the settings must be a JSON object of strings, not null")
	}
	return settings, nil
}

// follow calls apply with the document, and again after changes. Of several quick ones it may see only the last.
func follow(ctx context.Context, o recipe.Options, apply func([]byte)) error {
	var seen int64 // a zxid, because the version starts again when the node is created anew
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		return s.Do(func(ctx context.Context) error {
			for {
				// The watch comes before the read, and unlike GetW's it works on a node that is missing.
				_, _, changed, err := s.ExistsW(o.Path)
				if err != nil {
					return fmt.Errorf("watch %q: %w", o.Path, err)
				}
				document, stat, err := s.Get(o.Path)
				if recipe.Except(err, zk.ErrNoNode) != nil {
					return err
				}
				if len(document) > 0 && stat.Mzxid != seen {
					seen = stat.Mzxid
					apply(document)
				}
				if err := recipe.Await(ctx, changed); err != nil {
					return err
				}
			}
		})
	})
}

// publish replaces the version that it first saw, so a retry after a lost reply cannot undo a later change.
func publish(ctx context.Context, o recipe.Options, document []byte) error {
	if _, err := parse(document); err != nil {
		return err
	}
	var first *zk.Stat
	return o.Keep(ctx, func(_ context.Context, s *recipe.Session) error {
		return s.Do(func(context.Context) error {
			if err := s.MakePaths(o.Path); err != nil {
				return err
			}
			current, stat, err := s.Get(o.Path)
			if err != nil || bytes.Equal(current, document) {
				return err
			}
			if first == nil {
				first = stat
			}
			if _, err = s.Set(o.Path, document, first.Version); errors.Is(err, zk.ErrBadVersion) {
				return fmt.Errorf("someone else changed %q meanwhile: check their settings before you set it again", o.Path)
			}
			return err
		})
	})
}
