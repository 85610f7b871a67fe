package snapshot

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
)

func copyOf(file []byte) ([]byte, error) {
	fs := twin.New(1)
	if err := disk.WriteFile(fs, "/s", file); err != nil {
		return nil, err
	}
	r, err := Open(fs, "/s")
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(iotest.OneByteReader(r.Copy()))
}

func TestAnAdoptedCopyIsTheSameFile(t *testing.T) {
	original := encode(t, small)
	sent, err := copyOf(original.data)
	if err != nil || bytes.Equal(sent, original.data) {
		t.Fatalf("the copy kept its id, or failed: %v", err)
	}
	fs := twin.New(1)
	f, err := fs.Create("/s")
	if err == nil {
		_, err = (&Writer{File: f}).Write(sent)
	}
	if err != nil {
		t.Fatal(err)
	}
	info, err := Adopt(f, "/s", original.info().ID)
	if got, _ := disk.ReadFile(fs, "/s", nil); err != nil || info != original.info() || !bytes.Equal(got, original.data) {
		t.Errorf("adopted %+v, %v", info, err)
	}
}

func TestNoDamageIsCopied(t *testing.T) {
	file := encode(t, small).data
	for at := range file {
		file[at] ^= 1
		if _, err := copyOf(file); !errors.Is(err, disk.ErrCorrupt) {
			t.Errorf("byte %d: %v", at, err)
		}
		file[at] ^= 1
	}
}
