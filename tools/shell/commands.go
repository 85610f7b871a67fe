package shell

import (
	"fmt"
	"slices"
	"strings"
)

type command struct {
	name, usage, about string
	options            string // their names; one that takes a value ends in "="
	least, most        int    // words besides the options
	paths              int    // how many of those, from the first, are paths; a missing one is "/"
	local              bool   // works without a connection
	run                func(*invocation) error
}

func (c *command) synopsis() string { return strings.TrimSpace(c.name + " " + c.usage) }

// commands is filled in by init because help and redo refer back to it.
var commands []*command

func init() {
	commands = []*command{
		{name: "ls", usage: "[-s] [-w] [-R] path", options: "s w R", least: 1, most: 2, paths: 1, run: list,
			about: "List a node's children. -s adds its stat, -w sets a watch, -R lists the whole subtree"},
		{name: "get", usage: "[-s] [-w] [-b|-x|-o file] path", options: "s w b x o=", least: 1, most: 2, paths: 1, run: get,
			about: "Print a node's data: -b in base64, -x in hex, -o byte for byte to a file or to - (standard output)"},
		{name: "stat", usage: "[-w] path", options: "w", least: 1, most: 2, paths: 1, run: stat,
			about: "Print a node's metadata. -w sets a watch, even on a missing node"},
		{name: "create", usage: "[-s] [-e] [-c] [-t ttl] [-p] path [data|-f file] [acl]", options: "s e c t= p f=",
			least: 1, most: 3, paths: 1, run: create,
			about: "Create a node: -s sequential, -e ephemeral, -c container, -t with a TTL in ms, -p with its parents"},
		{name: "set", usage: "[-s] [-v version] [-b] path data|-f file", options: "s v= b f=",
			least: 1, most: 3, paths: 1, run: set,
			about: "Replace a node's data. -b decodes base64, -f reads a file or - (standard input)"},
		{name: "delete", usage: "[-v version] path", options: "v=", least: 1, most: 2, paths: 1, run: deleteNode,
			about: "Delete a node that has no children"},
		{name: "deleteall", usage: "path [-b batch]", options: "b=", least: 1, most: 1, paths: 1, run: deleteAll,
			about: "Delete a node and all under it"},

		{name: "tree", usage: "[-d depth] [path]", options: "d=", most: 1, paths: 1, run: tree,
			about: "Draw a subtree"},
		{name: "find", usage: "[path] [-name glob] [-data regexp] [-e] [-d depth]", options: "name= data= e d=",
			most: 1, paths: 1, run: find,
			about: "Print the paths of the nodes that match. -e keeps only ephemeral ones"},
		{name: "du", usage: "[-d depth] [path]", options: "d=", most: 1, paths: 1, run: diskUsage,
			about: "Print the bytes of data and the number of nodes in each subtree down to a depth, by default 1"},
		{name: "cp", usage: "[-r] [-noacl] path newpath", options: "r R noacl", least: 2, most: 2, paths: 2, run: copyNodes,
			about: "Copy a node, or with -r a subtree, with its ACLs"},
		{name: "export", usage: "[-noacl] path [file]", options: "noacl", least: 1, most: 2, paths: 1, run: export,
			about: "Write a subtree as JSON, to standard output or a file"},
		{name: "import", usage: "[-noacl] file [path]", options: "noacl", least: 1, most: 2, run: importNodes,
			about: "Create the nodes of an export, where they were or at path. The file - is standard input"},

		{name: "getAcl", usage: "[-s] path", options: "s", least: 1, most: 1, paths: 1, run: getACL,
			about: "Print a node's ACL"},
		{name: "setAcl", usage: "[-s] [-v version] [-R] path acl", options: "s v= R", least: 2, most: 3, paths: 1, run: setACL,
			about: "Replace an ACL, with -R in the whole subtree. An ACL is scheme:id:perms, separated by commas"},
		{name: "addauth", usage: "scheme auth", least: 1, most: 2, run: addAuth,
			about: "Present a credential, as in: addauth digest user:password"},
		{name: "whoami", run: whoAmI, about: "List this connection's identities"},

		{name: "addWatch", usage: "[-m PERSISTENT|PERSISTENT_RECURSIVE] path", options: "m=",
			least: 1, most: 1, paths: 1, run: addWatch,
			about: "Set a watch that lasts, by default on the whole subtree"},
		{name: "removewatches", usage: "path [-c|-d|-p|-r|-a] [-l]", options: "c d p r a l",
			least: 1, most: 1, paths: 1, local: true, run: removeWatches,
			about: "Remove child, data, persistent, recursive or all watches. -l works without a connection"},
		{name: "printwatches", usage: "[on|off]", most: 1, local: true, run: printWatches, about: "Show or hide events"},

		{name: "setquota", usage: "-n|-b|-N|-B value path", options: "n= b= N= B=", least: 1, most: 1, paths: 1, run: setQuota,
			about: "Limit a subtree's nodes (-n) or bytes (-b). Capitals are hard limits"},
		{name: "listquota", usage: "path", least: 1, most: 1, paths: 1, run: listQuota, about: "Print a quota and its use"},
		{name: "delquota", usage: "[-n|-b|-N|-B] path", options: "n b N B", least: 1, most: 1, paths: 1, run: deleteQuota,
			about: "Remove one limit, or the whole quota"},

		{name: "getEphemerals", usage: "[prefix]", most: 1, run: getEphemerals, about: "List this session's ephemeral nodes"},
		{name: "getAllChildrenNumber", usage: "path", least: 1, most: 1, paths: 1, run: countDescendants,
			about: "Count all the nodes under a node"},
		{name: "sync", usage: "path", least: 1, most: 1, paths: 1, run: syncServer,
			about: "Wait until the server has caught up with the leader"},
		{name: "config", usage: "[-c] [-w] [-s]", options: "c w s", run: showConfig,
			about: "Print the ensemble's members. -c prints the version and a connect string"},
		{name: "reconfig", usage: "[-s] [-v version] -file file | -members list | [-add list] [-remove ids]",
			options: "s v= file= members= add= remove=", run: reconfigure, about: "Change the ensemble's members"},

		{name: "connect", usage: "[host:port,...[/chroot]]", most: 1, local: true, run: connect, about: "Start a new session"},
		{name: "close", local: true, run: closeSession, about: "End the session"},
		{name: "history", local: true, run: showHistory, about: "List the latest commands"},
		{name: "redo", usage: "number", least: 1, most: 1, local: true, run: redo, about: "Run a command of the history again"},
		{name: "version", local: true, run: showVersion, about: "Print the shell's version"},
		{name: "help", usage: "[command]", most: 1, local: true, run: help, about: "List the commands, or describe one"},
		{name: "quit", local: true, run: quit, about: "End the session and leave"},

		{name: "ls2", usage: "path [watch]", options: "w", least: 1, most: 2, paths: 1, run: listWithStat,
			about: "The older form of ls -s"},
		{name: "rmr", usage: "path", least: 1, most: 1, paths: 1, run: deleteAll, about: "The older name of deleteall"},
		{name: "exit", local: true, run: quit, about: "The same as quit"},
	}
}

func lookup(name string) *command {
	if i := slices.IndexFunc(commands, func(c *command) bool { return c.name == name }); i >= 0 {
		return commands[i]
	}
	return nil
}

func help(in *invocation) error {
	if len(in.words) == 0 {
		var names []string
		lines := []string{"zk-cli [-server host:port,...[/chroot]] [--json] [command]"}
		for _, c := range commands {
			names, lines = append(names, c.name), append(lines, "\t"+c.synopsis())
		}
		return in.result(names, append(lines, `Type "help COMMAND" to learn what one does.`)...)
	}
	c := lookup(in.words[0])
	if c == nil {
		return unknownCommand(in.words[0])
	}
	return in.result(object{"usage": c.synopsis(), "about": c.about}, c.synopsis(), fmt.Sprintf("\t%s.", c.about))
}
