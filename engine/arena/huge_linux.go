package arena

import "golang.org/x/sys/unix"

// adviseHuge asks for transparent huge pages. A system that has them switched off uses small ones.
func adviseHuge(base Ref, size int) { _ = unix.Madvise(base.Bytes(size), unix.MADV_HUGEPAGE) }
