package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

const epochsFields = "accepted %d\ncurrent %d\nhistory %016x\n"

// SaveEpochs makes the log durable, even under NoSync, and then replaces the epochs durably and
// atomically. They lie in the log's folder, so no mix of old and new halves can part the two.
func (s *Store) SaveEpochs(epochs proto.Epochs) error {
	g := s.current.Load()
	if err := g.log.ForceSync(); err != nil {
		return err
	}
	return g.writeEpochs(epochs)
}

func encodeEpochs(e proto.Epochs) []byte {
	return encodeText(epochsFields, e.Accepted, e.Current, e.History)
}

func parseEpochs(text []byte) (e proto.Epochs, err error) {
	err = parseText(text, func() []byte { return encodeEpochs(e) }, epochsFields, &e.Accepted, &e.Current, &e.History)
	return e, err
}

func (g *generation) writeEpochs(epochs proto.Epochs) error {
	return disk.WriteFile(g.fs, g.epochsPath(), encodeEpochs(epochs))
}

func (g *generation) readEpochs() (proto.Epochs, error) {
	epochs, err := readText(g.fs, g.epochsPath(), parseEpochs)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf(`%w: %s is missing; see "Errors" in docs/storage.md`, disk.ErrCorrupt, g.epochsPath())
	}
	return epochs, err
}
