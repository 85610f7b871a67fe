package testbed

import (
	"flag"
	"fmt"
	"slices"
	"strings"
)

// ListFlag defines a flag that narrows list down to some of its items.
func ListFlag(name string, list *[]string) {
	all := *list
	flag.Func(name, "comma-separated `names` out of "+strings.Join(all, ","), func(text string) error {
		chosen := strings.Split(text, ",")
		for _, item := range chosen {
			if !slices.Contains(all, item) {
				return fmt.Errorf("%q is not one of them", item)
			}
		}
		*list = slices.DeleteFunc(slices.Clone(all), func(item string) bool { return !slices.Contains(chosen, item) })
		return nil
	})
}

// DefineFlags defines -dir and -paddock.
func (b *Bed) DefineFlags() {
	flag.StringVar(&b.Dir, "dir", "/var/tmp", "a `directory` on the disk to measure, for a temporary folder")
	flag.StringVar(&b.Binary, "paddock", "", "the `zk-server` to measure (default: build this checkout's)")
}
