package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// isRegular reports whether a name is that of a file whose reads never wait.
func isRegular(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.Mode().IsRegular()
}

// open opens a local file, or standard input for "-".
func (in *invocation) open(name string) (io.ReadCloser, error) {
	if isRegular(name) {
		return os.Open(name)
	}
	if name == "-" && len(in.Command) == 0 {
		return nil, errors.New("standard input holds the commands: name a file, or give the command as zk-cli's arguments")
	}
	// Through a pipe, so that an interrupt ends an open or a read that would wait for ever.
	r, w := io.Pipe()
	forget := context.AfterFunc(in.ctx, func() { w.CloseWithError(in.ctx.Err()) })
	go func() {
		defer forget()
		w.CloseWithError(in.pour(w, name))
	}()
	return r, nil
}

func (in *invocation) pour(out io.Writer, name string) error {
	source := in.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	_, err := io.Copy(out, source)
	return err
}

// openToReread is open for a reader that makes two passes. It copies a pipe to a temporary file, which has no name
// and so outlives no crash.
func (in *invocation) openToReread(name string) (*os.File, error) {
	if isRegular(name) {
		return os.Open(name)
	}
	pipe, err := in.open(name)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	file, err := os.CreateTemp("", "zk-cli")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the input: %w\nName a file, or set TMPDIR", err)
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(struct{ io.Writer }{file}, pipe) // File.ReadFrom would blame the copy for a failed read
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// save makes a file that only its owner may read. An older one is replaced only once the new one is complete.
func save(name string, write func(io.Writer) error) error {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: write to - and redirect it", name)
	}
	file, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	out := bufio.NewWriterSize(file, outputBufferBytes)
	if err := write(out); err != nil {
		return err
	}
	if err := cmp.Or(out.Flush(), file.Sync()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
