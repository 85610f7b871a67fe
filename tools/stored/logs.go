package stored

import (
	"errors"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/wal"
)

// paddockFolderLog finds the folder anew for each read, because a member may have installed a copy.
func paddockFolderLog(find func() (wal.Dir, error)) func(proto.Zxid) ReadLog {
	return paddockLog(func(r *wal.Reader) error {
		dir, err := find()
		if err != nil {
			return err
		}
		return r.Read(dir)
	})
}

func paddockLog(read func(*wal.Reader) error) func(proto.Zxid) ReadLog {
	return func(after proto.Zxid) ReadLog {
		r := &wal.Reader{Last: after}
		first := true
		return func(visit func(proto.Txn) error, onDamage OnDamage) error {
			r.OnDamage, r.Visit = onDamage, func(batch proto.Batch) error {
				for txn := range batch.All {
					if err := visit(txn); err != nil {
						return err
					}
				}
				return nil
			}
			err := read(r)
			if errors.Is(err, wal.ErrPurged) && first && r.Last == after {
				r.Last = wal.Oldest
				err = read(r)
			}
			first = false
			return err
		}
	}
}

func zooKeeperLog(list func() (*zookeeper.Dir, error)) func(proto.Zxid) ReadLog {
	return func(after proto.Zxid) ReadLog {
		cursor := &zookeeper.Cursor{Last: after}
		return func(visit func(proto.Txn) error, onDamage OnDamage) error {
			dir, err := list()
			if err != nil {
				return err
			}
			return cursor.Read(dir, visit, onDamage)
		}
	}
}
