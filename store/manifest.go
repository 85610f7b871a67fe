package store

import "github.com/paddock-zk/paddock/disk"

const manifestFields = "id %016x\ngeneration %d\nstarts %d\n"

// A manifest ties the two halves of a data directory together. Each half holds a copy.
type manifest struct {
	id         uint64
	generation uint64
	// starts counts successful recoveries, so that a stale copy of the log is known as such.
	// While it is 0, nothing has been served and initialisation may be repeated.
	starts uint64
}

func (m manifest) encode() []byte { return encodeText(manifestFields, m.id, m.generation, m.starts) }

func parseManifest(text []byte) (m manifest, err error) {
	err = parseText(text, func() []byte { return m.encode() }, manifestFields, &m.id, &m.generation, &m.starts)
	return m, err
}

func (g *generation) writeIdentity() error {
	return disk.WriteFile(g.fs, g.identityPath(), g.manifest.encode())
}

// writeManifest makes g the generation that the next Open recovers.
func (g *generation) writeManifest() error {
	return disk.WriteFile(g.fs, g.opts.manifestPath(), g.manifest.encode())
}

// countStart records a start in both halves. The log's goes first, so it is never the one behind.
func (g *generation) countStart() error {
	g.manifest.starts++
	if err := g.writeIdentity(); err != nil {
		return err
	}
	return g.writeManifest()
}
