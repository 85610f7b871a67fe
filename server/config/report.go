package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"text/tabwriter"

	"golang.org/x/sys/unix"
)

// WriteReport writes each value and where it came from, then the warnings. It hides secrets.
func (c *Config) WriteReport(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tVALUE\tFROM")
	for _, s := range c.settings {
		origin := s.origin
		if s.note != "" {
			origin += " (" + s.note + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable(s.name), cmp.Or(s.shown(), "(none)"), origin)
	}
	for _, warning := range c.Warnings {
		fmt.Fprintln(table, "warning:", warning)
	}
	return table.Flush()
}

// CheckDirectories reports whether this user could keep data in the two directories. It creates nothing.
func (c *Config) CheckDirectories() error {
	for _, dir := range [][2]string{{"dataDir", c.DataDir}, {"dataLogDir", c.DataLogDir}} {
		if err := checkWritable(dir[1], c.AutocreateDataDir); err != nil {
			return fmt.Errorf("%s=%s: %w", dir[0], printable(dir[1]), err)
		}
	}
	return nil
}

func checkWritable(dir string, mayCreate bool) error {
	info, err := os.Stat(dir)
	missing := errors.Is(err, fs.ErrNotExist)
	switch parent := filepath.Dir(dir); {
	case missing && !mayCreate:
		return errors.New("the directory does not exist, and datadir.autocreate is false")
	case missing && parent != dir:
		return checkWritable(parent, true)
	case err != nil:
		err = errors.Unwrap(err)
	case !info.IsDir():
		err = unix.ENOTDIR
	default:
		err = unix.Access(dir, unix.W_OK|unix.X_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", printable(dir), err)
	}
	return nil
}
