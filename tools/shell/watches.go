package shell

import (
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

const eventPrefix = "\nWATCHER::\n\nWatchedEvent "

var eventNames = map[proto.EventType]string{
	proto.EventCreated: "NodeCreated", proto.EventDeleted: "NodeDeleted",
	proto.EventDataChanged: "NodeDataChanged", proto.EventChildrenChanged: "NodeChildrenChanged",
}

// stateNames holds zkCli's two names for each state.
var stateNames = map[client.State]struct{ event, prompt string }{
	client.Connecting:        {"Disconnected", "CONNECTING"},
	client.Connected:         {"SyncConnected", "CONNECTED"},
	client.ConnectedReadOnly: {"ConnectedReadOnly", "CONNECTEDREADONLY"},
	client.Expired:           {"Expired", "CLOSED"},
	client.Ended:             {"Closed", "CLOSED"},
}

func (c *console) event(e client.Event) {
	text := fmt.Sprintf("%sstate:SyncConnected type:%s path:%s zxid: %d", eventPrefix, eventNames[e.Type], e.Path, int64(e.Zxid))
	if c.json {
		encoded, _ := json.Marshal(object{"event": eventNames[e.Type], "path": e.Path, "zxid": e.Zxid}, jsonOptions) // cannot fail
		text = string(encoded)
	}
	c.notify(c.stdout, text)
}

func (sh *shell) stateChanged(state client.State) {
	if sh.editor != nil {
		sh.editor.showState(state)
	}
	sh.console.notify(sh.Stderr, eventPrefix+"state:"+stateNames[state].event+" type:None path:null zxid: -1")
}

func addWatch(in *invocation) error {
	mode := proto.AddWatchRecursive
	switch name := strings.ToUpper(in.options["m"]); {
	case name == "PERSISTENT":
		mode = proto.AddWatchPersistent
	case in.has("m") && name != "PERSISTENT_RECURSIVE":
		return in.misuse("unknown mode %q", in.options["m"])
	}
	return in.await(in.session.Ask(proto.OpAddWatch, in.words[0], mode))
}

var watchTypes = map[string]int32{
	"": proto.WatchTypeAny, "a": proto.WatchTypeAny, "c": proto.WatchTypeChildren, "d": proto.WatchTypeData,
	"p": proto.WatchTypePersistent, "r": proto.WatchTypeRecursive,
}

func removeWatches(in *invocation) error {
	option, err := in.oneOf("c", "d", "p", "r", "a")
	if err != nil {
		return err
	}
	if in.has("l") && in.session != nil && in.session.State() == client.Connecting {
		in.session.ForgetWatches(in.words[0], watchTypes[option])
		return nil
	}
	if err := in.ready(in.ctx); err != nil {
		return err
	}
	return in.await(in.session.Ask(proto.OpRemoveWatches, in.words[0], watchTypes[option]))
}

func printWatches(in *invocation) error {
	c := in.console
	switch setting := strings.Join(in.words, ""); setting {
	case "on", "off":
		c.mu.Lock()
		defer c.mu.Unlock()
		c.muted = setting == "off"
		return nil
	case "":
		if c.muted {
			return in.result(false, "printwatches is off")
		}
		return in.result(true, "printwatches is on")
	}
	return in.misuse("%q is neither on nor off", in.words[0])
}
