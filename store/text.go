package store

import (
	"bytes"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
)

// The small files are text. Their first line has this form in every version, and their last line
// is the xxhash64 of all before it.
const (
	version      = 1
	versionLine  = "paddock format %d\n"
	checksumLine = "checksum %016x\n"
)

func encodeText(fields string, values ...any) []byte {
	text := fmt.Appendf(fmt.Appendf(nil, versionLine, version), fields, values...)
	return fmt.Appendf(text, checksumLine, xxhash.Sum64(text))
}

// parseText scans the fields into values, and accepts them only if encode then gives the same text.
func parseText(text []byte, encode func() []byte, fields string, values ...any) error {
	var v int
	r := bytes.NewReader(text)
	if _, err := fmt.Fscanf(r, versionLine, &v); err == nil && v != version {
		return fmt.Errorf("%w %d; run the release of Paddock that wrote it", disk.ErrVersion, v)
	}
	if _, err := fmt.Fscanf(r, fields, values...); err != nil || !bytes.Equal(encode(), text) {
		return fmt.Errorf(`%w: bad checksum; see "Errors" in docs/storage.md`, disk.ErrCorrupt)
	}
	return nil
}

func readText[T any](fs disk.FS, path string, parse func([]byte) (T, error)) (none T, _ error) {
	text, err := disk.ReadFile(fs, path, nil)
	if err != nil {
		return none, err
	}
	value, err := parse(text)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}
