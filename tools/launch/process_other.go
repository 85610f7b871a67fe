//go:build !linux

package launch

import (
	"errors"
	"fmt"
	"syscall"
)

// childAttributes leave the child in the parent's process group. Only Linux has a parent-death signal, and
// this way Ctrl-C ends both.
func childAttributes() *syscall.SysProcAttr { return nil }

func usage(int) (Usage, error) {
	return Usage{}, fmt.Errorf("measuring a process needs Linux: %w", errors.ErrUnsupported)
}
