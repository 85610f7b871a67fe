package inspect

import (
	"fmt"
)

func sessions(j *job) error {
	_, tree, err := j.load()
	if err != nil {
		return err
	}
	for id, s := range tree.Sessions() {
		line := struct {
			Session    string   `json:"session"`
			Server     uint8    `json:"server"`
			TimeoutMs  int32    `json:"timeoutMs"`
			Password   string   `json:"password"` // its kind
			Ephemerals []string `json:"ephemerals"`
		}{id.String(), id.ServerID(), s.TimeoutMs, "random", nil}
		if s.FitsZooKeeper(id) {
			line.Password = "derived"
		}
		owned := tree.OwnedPaths(id)
		if j.asJSON {
			for _, path := range owned {
				line.Ephemerals = append(line.Ephemerals, string(path))
			}
			err = j.JSON(line)
		} else {
			_, err = fmt.Fprintf(j.Out, "%s server=%d timeoutMs=%d password=%s ephemerals=%d\n",
				line.Session, line.Server, line.TimeoutMs, line.Password, len(owned))
			for i := 0; i < len(owned) && err == nil; i++ {
				err = j.printLine(1, owned[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
