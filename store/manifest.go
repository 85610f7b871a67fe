package store

import (
	"bytes"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
)

// The manifest is text. Its first line has this form in every version, and its last line is the
// xxhash64 of all before it.
const (
	version        = 1
	versionLine    = "paddock format %d\n"
	manifestFields = "id %016x\ngeneration %d\nstarts %d\n"
	checksumLine   = "checksum %016x\n"
)

// A manifest ties the two halves of a data directory together. Each half holds a copy.
type manifest struct {
	id         uint64
	generation uint64
	// starts counts successful recoveries, so that a stale copy of the log is known as such.
	// While it is 0, nothing has been served and initialisation may be repeated.
	starts uint64
}

func (m manifest) encode() []byte {
	text := fmt.Appendf(nil, versionLine+manifestFields, version, m.id, m.generation, m.starts)
	return fmt.Appendf(text, checksumLine, xxhash.Sum64(text))
}

func parseManifest(text []byte) (m manifest, err error) {
	var v int
	r := bytes.NewReader(text)
	if _, err := fmt.Fscanf(r, versionLine, &v); err == nil && v != version {
		return m, fmt.Errorf("%w %d; run the release of Paddock that wrote it", disk.ErrVersion, v)
	}
	if _, err := fmt.Fscanf(r, manifestFields, &m.id, &m.generation, &m.starts); err != nil || !bytes.Equal(m.encode(), text) {
		return m, fmt.Errorf(`%w: bad checksum; see "Errors" in docs/storage.md`, disk.ErrCorrupt)
	}
	return m, nil
}

func readManifest(fs disk.FS, path string) (manifest, error) {
	text, err := disk.ReadFile(fs, path, nil)
	if err != nil {
		return manifest{}, err
	}
	m, err := parseManifest(text)
	if err != nil {
		return manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
