package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	treeRoot       = "/memory"
	nodesPerFolder = 1000
	valueBytes     = 100
	// settleTime lets a snapshot or a collection that the filling started run before memory is read.
	settleTime = 2 * time.Second
)

// A tree is one server's figures with many nodes.
type tree struct{ residentBytes, restartMicros float64 }

func (p *plan) measureTree(ctx context.Context, name string) (tree, error) {
	var residents, restarts []float64
	for range p.runs {
		err := p.WithServer(name, testbed.Stock, func(server *launch.Server) error {
			last, err := fill(ctx, server.Addr, p.treeNodes)
			if err != nil {
				return err
			}
			time.Sleep(min(settleTime, p.duration))
			usage, err := server.Usage()
			if err != nil {
				return err
			}
			took, err := restart(server, p.treeNodes, last)
			if err != nil {
				return err
			}
			resident, micros := float64(usage.ResidentBytes), float64(took.Microseconds())
			residents, restarts = append(residents, resident), append(restarts, micros)
			fmt.Fprintf(p.progress, progressPrefix+"  restart %s\n",
				rowMemory.name, name, formatBytes(resident), bench.FormatMicros(micros))
			return nil
		})
		if err != nil {
			return tree{}, err
		}
	}
	return tree{median(residents), median(restarts)}, nil
}

func folderPath(node int) string { return fmt.Sprintf("%s/dir-%04d", treeRoot, node/nodesPerFolder) }

// nodePath is 34 bytes long for up to ten million nodes.
func nodePath(node int) string { return fmt.Sprintf("%s/node-%012d", folderPath(node), node) }

// fill creates the nodes, each with random bytes of its own, and returns the last one's value.
func fill(ctx context.Context, addr string, nodes int) (last []byte, err error) {
	c, err := client.Dial(addr)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, valueBytes)
	return value, bench.CreateAll(ctx, c, func(yield func(path, data []byte) bool) {
		more := yield([]byte(treeRoot), nil)
		for n := 0; more && n < nodes; n++ {
			_, _ = random.Read(value) // never fails
			more = (n%nodesPerFolder != 0 || yield([]byte(folderPath(n)), nil)) && yield([]byte(nodePath(n)), value)
		}
	})
}

// restart times the span from kill -9 until a new session has read the last node written. It then counts
// the nodes, because a server that came back with fewer has not recovered.
func restart(server *launch.Server, nodes int, last []byte) (time.Duration, error) {
	killed := time.Now()
	if err := server.Restart(); err != nil {
		return 0, err
	}
	c, err := client.Dial(server.Addr)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	data, _, err := c.Get(nodePath(nodes - 1))
	took := time.Since(killed)
	if err != nil {
		return 0, err
	}
	if !bytes.Equal(data, last) {
		return 0, fmt.Errorf("%s has other data after the restart", nodePath(nodes-1))
	}
	reply, err := c.Call(proto.OpGetAllChildrenNumber, proto.AppendString(nil, treeRoot))
	if err != nil {
		return 0, err
	}
	if reply.Code != proto.OK {
		return 0, fmt.Errorf("count the nodes after the restart: %w", reply.Code)
	}
	body := proto.NewReader(reply.Body)
	if got, want := int(body.Int32()), nodes+(nodes+nodesPerFolder-1)/nodesPerFolder; got != want {
		return 0, fmt.Errorf("%s has %d descendants after the restart, want %d", treeRoot, got, want)
	}
	return took, nil
}
