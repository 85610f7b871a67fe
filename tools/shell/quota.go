package shell

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

// A quota on /p is two nodes that the client makes under /zookeeper/quota/p. The server keeps the second current.
const (
	quotaRoot  = "/zookeeper/quota"
	limitsNode = "/zookeeper_limits"
	usageNode  = "/zookeeper_stats"
	unlimited  = -1
)

var limitNames = map[string]string{"n": "count", "b": "bytes", "N": "countHardLimit", "B": "byteHardLimit"}

// amounts is the content of either node.
type amounts map[string]int64

// String gives ZooKeeper's form, in which a stray "=" hides the hard limits from old servers.
func (a amounts) String() string {
	text, separator := fmt.Sprintf("count=%d,bytes=%d", a["count"], a["bytes"]), "=;"
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if name != "count" && name != "bytes" {
			text, separator = fmt.Sprintf("%s%s%s=%d", text, separator, name, a[name]), ";"
		}
	}
	return text
}

func (in *invocation) quotaDir() string {
	return strings.TrimSuffix(quotaRoot+in.session.ServerPath(in.words[0]), "/")
}

// readAmounts returns one of the two nodes and its version.
func (in *invocation) readAmounts(node string) (amounts, int32, error) {
	node = in.quotaDir() + node
	data, report, err := in.readNode(node, in.session.Unrooted().Read(proto.OpGetData, node, false))
	if errors.Is(err, proto.NoNode) {
		return nil, 0, noQuota(in.words[0])
	} else if err != nil {
		return nil, 0, err
	}
	a := amounts{"count": unlimited, "bytes": unlimited}
	for pair := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == ',' || r == ';' }) {
		name, value, _ := strings.Cut(strings.TrimSuffix(pair, "="), "=")
		if a[name], err = strconv.ParseInt(value, 10, 64); err != nil {
			return nil, 0, fmt.Errorf("%s holds %q, which is not a quota: delquota removes it", node, data)
		}
	}
	return a, report.Stat.DataVersion, nil
}

type noQuota string

func (path noQuota) Error() string { return "quota for " + string(path) + " does not exist." }

func (in *invocation) changeLimit(name string, value int64) error {
	limits, version, err := in.readAmounts(limitsNode)
	if err != nil {
		return err
	}
	limits[name] = value
	w := proto.Write{Op: proto.OpSetData, Data: []byte(limits.String()), Version: version}
	return in.await(in.session.Unrooted().Write(in.quotaDir()+limitsNode, w))
}

func setQuota(in *invocation) error {
	option, err := in.oneOf("n", "b", "N", "B")
	if err != nil {
		return err
	}
	if option == "" {
		return in.misuse("name a limit")
	}
	measure, least := limitNames[strings.ToLower(option)], int64(0)
	if measure == "count" {
		least = 1
	}
	value, err := in.number(option, 0, least, math.MaxInt64)
	if err != nil {
		return err
	}
	if err = in.changeLimit(limitNames[option], value); errors.As(err, new(noQuota)) {
		limits := amounts{}
		for _, name := range limitNames {
			limits[name] = unlimited
		}
		limits[limitNames[option]] = value
		err = in.createQuota(limits)
	}
	if err != nil {
		return err
	}
	usage, _, err := in.readAmounts(usageNode)
	if usage[measure] > value {
		in.console.note(fmt.Sprintf("[Warning]: the %s quota you create is less than the existing %[1]s:%d", measure, usage[measure]))
	}
	return err
}

func (in *invocation) createQuota(limits amounts) error {
	server, dir, node := in.session.Unrooted(), in.quotaDir(), in.words[0]
	if dir == quotaRoot || subtree.Contains(quotaRoot, in.session.ServerPath(node)) {
		return fmt.Errorf("cannot set a quota on / or under %s", quotaRoot)
	}
	if err := in.await(in.session.Read(proto.OpExists, node, false)); err != nil {
		return err
	}
	// A server applies only the deepest quota above a node, so quotas must not nest.
	err := subtree.Whole(quotaRoot).Run(in.ctx, server, func(n subtree.Node) error {
		other, isQuota := strings.CutSuffix(n.Path, limitsNode)
		relation := "parent"
		if subtree.Contains(dir, other) {
			relation = "child"
		} else if other == quotaRoot || !subtree.Contains(other, dir) {
			return nil
		}
		if !isQuota {
			return nil
		}
		return fmt.Errorf("%s has a %s %s which has a quota", node, relation, in.session.ClientPath(other[len(quotaRoot):]))
	})
	if err != nil {
		return err
	}
	if err := server.CreateParents(in.ctx, dir+limitsNode, proto.OpenACL); err != nil {
		return err
	}
	if err := in.await(server.Create(dir+limitsNode, proto.Write{Data: []byte(limits.String()), ACL: proto.OpenACL})); err != nil {
		return err
	}
	return in.await(server.Create(dir+usageNode, proto.Write{Data: []byte(amounts{}.String()), ACL: proto.OpenACL}))
}

func listQuota(in *invocation) error {
	limits, _, err := in.readAmounts(limitsNode)
	if err != nil {
		return err
	}
	usage, _, err := in.readAmounts(usageNode)
	if err != nil {
		return err
	}
	node := in.words[0]
	return in.result(object{"path": node, "limits": limits, "usage": usage},
		fmt.Sprintf("Output quota for %s %v", node, limits), fmt.Sprintf("Output stat for %s %v", node, usage))
}

func deleteQuota(in *invocation) error {
	option, err := in.oneOf("n", "b", "N", "B")
	if err != nil {
		return err
	}
	if option != "" {
		return in.changeLimit(limitNames[option], unlimited)
	}
	remove := func(node string) error {
		return in.await(in.session.Unrooted().Write(node, proto.Write{Op: proto.OpDelete, Version: proto.AnyVersion}))
	}
	dir := in.quotaDir()
	if err := remove(dir + limitsNode); errors.Is(err, proto.NoNode) {
		return noQuota(in.words[0])
	} else if err != nil {
		return err
	}
	for node := dir + usageNode; node != quotaRoot; node = path.Dir(node) {
		if err := remove(node); errors.Is(err, proto.NotEmpty) {
			break
		} else if err != nil && !errors.Is(err, proto.NoNode) {
			return err
		}
	}
	return nil
}
