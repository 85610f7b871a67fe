package shell

import (
	"encoding/base64"
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

// maxDataBytes stops a mistaken file long before memory runs out. It is 256 times the default jute.maxbuffer.
const maxDataBytes = 256 << 20

// takeData returns the data for a write: the file of -f, or else the word after the path, which it removes.
// Without either the data is nil.
func (in *invocation) takeData() ([]byte, error) {
	name, ok := in.options["f"]
	if !ok {
		if len(in.words) < 2 {
			return nil, nil
		}
		data := []byte(in.words[1])
		in.words = slices.Delete(in.words, 1, 2)
		return data, nil
	}
	file, err := in.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxDataBytes+1))
	if len(data) > maxDataBytes {
		return nil, fmt.Errorf("%s has over %d bytes, which is too much for a node", name, maxDataBytes)
	}
	return data, err
}

func (in *invocation) createMode() (proto.CreateMode, error) {
	kind, err := in.oneOf("e", "c", "t")
	if err == nil {
		_, err = in.oneOf("c", "s")
	}
	modes := map[string][2]proto.CreateMode{
		"":  {proto.ModePersistent, proto.ModePersistentSequential},
		"e": {proto.ModeEphemeral, proto.ModeEphemeralSequential},
		"t": {proto.ModeTTL, proto.ModeTTLSequential},
		"c": {proto.ModeContainer},
	}[kind]
	if in.has("s") {
		return modes[1], err
	}
	return modes[0], err
}

func create(in *invocation) (err error) {
	w := proto.Write{ACL: proto.OpenACL}
	if w.Mode, err = in.createMode(); err != nil {
		return err
	}
	if w.TTLMs, err = in.number("t", 0, 1, subtree.MaxTTLMs); err != nil {
		return err
	}
	if w.Data, err = in.takeData(); err != nil {
		return err
	}
	if len(in.words) > 2 {
		return in.misuse("-f takes the place of the data")
	}
	if len(in.words) > 1 {
		if w.ACL, err = in.parseACL(in.words[1]); err != nil {
			return err
		}
	}
	path := in.words[0]
	if in.has("p") {
		if err := in.session.CreateParents(in.ctx, path, proto.OpenACL); err != nil {
			return err
		}
	}
	err = in.session.Create(path, w).Decode(in.ctx, func(r *proto.Reader) {
		path = in.session.ClientPath(string(r.Bytes()))
	})
	if err != nil {
		return err
	}
	if !in.json {
		in.console.note("Created " + path)
	}
	return in.result(report{Path: path})
}

func set(in *invocation) (err error) {
	w := proto.Write{Op: proto.OpSetData}
	if w.Data, err = in.takeData(); err != nil {
		return err
	}
	if w.Data == nil {
		return in.misuse("the data is missing")
	}
	if in.has("b") {
		if w.Data, err = base64.StdEncoding.DecodeString(string(w.Data)); err != nil {
			return in.misuse("%v", err)
		}
	}
	if w.Version, err = in.version(1); err != nil {
		return err
	}
	return in.reportStat(in.session.Write(in.words[0], w))
}

func deleteNode(in *invocation) error {
	version, err := in.version(1)
	if err != nil {
		return err
	}
	return in.await(in.session.Write(in.words[0], proto.Write{Op: proto.OpDelete, Version: version}))
}
