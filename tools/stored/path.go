package stored

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// NodePath checks a path as typed, and forgives a final slash.
func NodePath(text string) (string, error) {
	path := text
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	if !proto.ValidPath([]byte(path)) {
		return "", fmt.Errorf("%q is no path of a node, such as /app/config", text)
	}
	return path, nil
}
