package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

// A message is an error in zkCli's own words, which scripts look for.
type message string

func (m message) Error() string { return string(m) }

type unknownCommand string

func (name unknownCommand) Error() string {
	advice, best := `Type "help" for the list.`, 3
	for _, c := range commands {
		if len(name) > len(c.name)+best {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(string(name)), strings.ToLower(c.name)); d < best {
			advice, best = fmt.Sprintf("Did you mean %s?", c.name), d
		}
	}
	return "Command not found: " + string(name) + "\n" + advice
}

// Codes that ZooKeeper sends and Paddock does not.
const (
	newConfigNoQuorum       proto.Code = -13
	reconfigInProgress      proto.Code = -14
	notReadOnly             proto.Code = -119
	ephemeralOnLocalSession proto.Code = -120
	authenticationRequired  proto.Code = -124
)

// wordings holds zkCli's text for a code, which the path follows, and what to do about it.
var wordings = map[proto.Code]struct{ text, advice string }{
	proto.NoNode:                  {"Node does not exist: ", ""},
	proto.NodeExists:              {"Node already exists: ", ""},
	proto.NotEmpty:                {"Node not empty: ", "deleteall deletes a node with its children."},
	proto.NoChildrenForEphemerals: {"Ephemerals cannot have children: ", ""},
	proto.NoAuth:                  {"Insufficient permission : ", "addauth presents a credential; whoami lists those in use."},
	proto.InvalidACL:              {"Acl is not valid : ", "Check each scheme and id. The scheme auth needs an addauth first."},
	proto.BadArguments:            {"Arguments are not valid : ", ""},
	proto.BadVersion:              {"version No is not valid : ", "stat shows the present versions."},
	proto.QuotaExceeded:           {"Quota has exceeded : ", "listquota shows the limit."},
	proto.NoWatcher:               {"No such watcher for ", ""},
	proto.AuthFailed:              {"Authentication failed for the scheme ", "The usual form is: addauth digest user:password"},
	proto.Unimplemented:           {"The server does not implement this request: ", ""},
	proto.ReconfigDisabled:        {"Reconfig is disabled: ", "It needs reconfigEnabled=true on every server."},
	newConfigNoQuorum:             {"No quorum of the new members is in sync: ", "Start the new servers first."},
	reconfigInProgress:            {"Another reconfiguration is in progress: ", "Try again when it has ended."},
	notReadOnly:                   {"Not a read-only call: ", "This server has lost its quorum."},
	ephemeralOnLocalSession:       {"Ephemeral node on a local session: ", "It needs localSessionsUpgradingEnabled=true."},
	authenticationRequired:        {"The server requires authentication: ", "Begin with addauth."},
}

// blameChroot replaces the advice about a missing node if the chroot is missing, which no command can mend from within.
func (sh *shell) blameChroot(ctx context.Context, err error) error {
	request, ok := errors.AsType[*client.RequestError](err)
	if !ok || !errors.Is(err, proto.NoNode) || sh.session == nil || sh.session.ServerPath("/") == "/" {
		return err
	}
	if _, rootErr := sh.session.Read(proto.OpExists, "/", false).Wait(ctx); !errors.Is(rootErr, proto.NoNode) {
		return err
	}
	return message(fmt.Sprintf("%s%s\nThe chroot %s does not exist. Connect without it, and create it.",
		wordings[proto.NoNode].text, request.Path, sh.session.ServerPath("/")))
}

// defaultMaxRequestBytes is jute.maxbuffer unless set. A server hangs up on a longer request without a word.
const defaultMaxRequestBytes = 1<<20 - 1

// explain returns what went wrong, and on a further line what to do if that is not plain.
func explain(err error) string {
	var request *client.RequestError
	var code proto.Code
	switch {
	case errors.Is(err, context.Canceled):
		return "Interrupted"
	case errors.Is(err, client.ErrExpired), errors.Is(err, proto.SessionExpired):
		return "The session has expired\nIts ephemeral nodes and watches are gone. connect starts a new one."
	case errors.Is(err, subtree.ErrMasked):
		return err.Error() + "\nUse addauth, or -noacl to leave ACLs out."
	case !errors.As(err, &request):
		return err.Error()
	case errors.Is(err, client.ErrConnectionLost) && request.Bytes > defaultMaxRequestBytes:
		return fmt.Sprintf("Connection lost: %s\nThe request has %d bytes. A server drops one over its jute.maxbuffer, by default %d.",
			request.Path, request.Bytes, defaultMaxRequestBytes)
	case errors.Is(err, client.ErrConnectionLost), errors.Is(err, client.ErrNotConnected):
		return "Connection lost: " + request.Path + "\nA change may or may not have been made. Check before you repeat it."
	case !errors.As(err, &code):
		return err.Error()
	}
	wording, ok := wordings[code]
	switch {
	case !ok:
		return err.Error()
	case code == proto.Unimplemented && request.Op == proto.OpCreateTTL:
		wording.advice = "TTL nodes need extendedTypesEnabled=true in the server's zoo.cfg."
	case code == proto.NoNode && request.Op.IsCreate():
		wording.advice = "Its parent is missing. create -p makes parents too."
	}
	return strings.TrimSuffix(wording.text+request.Path+"\n"+wording.advice, "\n")
}
