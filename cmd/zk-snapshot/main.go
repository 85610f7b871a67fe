// Command zk-snapshot reads, checks, backs up, restores and converts the data of Paddock or ZooKeeper.
package main

import (
	"os"

	"github.com/paddock-zk/paddock/tools/inspect"
	"github.com/paddock-zk/paddock/tools/stored"
)

func main() {
	c := stored.NewConsole("zk-snapshot")
	os.Exit(c.Finish(inspect.Run(c, os.Args[1:])))
}
