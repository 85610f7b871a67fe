package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// listedNodes is the most names that a mix's getChildren returns. It lists a directory of its own, so that the
// answer depends neither on the other operations nor on a node count in the millions.
const listedNodes = 512

// An ingredient is an operation that a mix may hold.
type ingredient struct {
	name   string
	reads  bool
	script func(*model) script
}

var ingredients = []ingredient{
	{"get", true, readsAndWrites(0)},
	{"exists", true, func(m *model) script { return stats{m} }},
	{"children", true, func(m *model) script { return newListings(m.subdirectory("listed", min(m.Nodes, listedNodes))) }},
	{"set", false, readsAndWrites(100)},
	{"multi", false, newMultis},
	{"ephemeral", false, func(m *model) script { return newEphemerals(m.subdirectory("ephemeral", m.Nodes)) }},
}

// Operations lists what a mix may hold.
func Operations() (names []string) {
	for _, i := range ingredients {
		names = append(names, i.name)
	}
	return names
}

// parseMix makes a workload, in the shape of "mix", of text such as "get=70,set=25,multi=5".
func parseMix(text string) (Workload, error) {
	const maxWeight = 1_000_000
	weights := make([]int, len(ingredients))
	for term := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(term, "=")
		i := slices.Index(Operations(), name)
		weight, err := strconv.Atoi(number)
		switch {
		case i < 0:
			return Workload{}, fmt.Errorf("a mix has no operation %q; there are %s", name, strings.Join(Operations(), ", "))
		case err != nil || weight < 1 || weight > maxWeight:
			return Workload{}, fmt.Errorf("the weight of %s must be a whole number from 1 to %d, not %q", name, maxWeight, number)
		case weights[i] > 0:
			return Workload{}, fmt.Errorf("the mix names %s twice", name)
		}
		weights[i] = weight
	}
	var terms []string
	total, reads := 0, 0
	for i, weight := range weights {
		if weight > 0 {
			terms = append(terms, fmt.Sprintf("%s=%d", ingredients[i].name, weight))
		}
		if total += weight; ingredients[i].reads {
			reads += weight
		}
	}
	name := strings.Join(terms, ",") // in one order, so that a report finds the runs of the same mix
	return Workload{
		Name: name, Title: "Mix of " + strings.Join(terms, ", "), Shape: mixShape, MostlyReads: 2*reads > total,
		script: func(m *model) script { return newMix(m, weights) },
	}, nil
}

// A mix gives each request to one of several scripts, at random.
type mix struct {
	*model
	scripts []script
	bounds  []int // running totals of the scripts' weights
}

func newMix(m *model, weights []int) script {
	x, total := &mix{model: m}, 0
	for i, weight := range weights {
		if total += weight; weight > 0 {
			x.scripts, x.bounds = append(x.scripts, ingredients[i].script(m)), append(x.bounds, total)
		}
	}
	return x
}

func (x *mix) next(s *session) {
	i, _ := slices.BinarySearch(x.bounds, 1+x.below(x.bounds[len(x.bounds)-1]))
	x.scripts[i].next(s)
	s.slot(s.made - 1).script = uint8(i)
}

func (x *mix) check(s *session, req *request, reply *reply) error {
	return x.scripts[req.script].check(s, req, reply)
}

// stats asks whether any node exists.
type stats struct{ *model }

func (e stats) next(s *session) {
	n := e.pick()
	s.read(proto.OpExists, e.path(n)).first = e.latest(n)
}

func (e stats) check(s *session, req *request, reply *reply) error {
	oldest, newest := e.visible(s, req.first)
	n, stat := req.first.node, reply.StatView()
	if !within(stat.Version(), oldest, newest) {
		return e.wrongVersion(n, stat, oldest, newest)
	}
	return e.checkStat(n, stat, reply.Zxid)
}
