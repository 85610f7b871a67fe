package shell

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"github.com/paddock-zk/paddock/proto"
)

const configNode = "/zookeeper/config"

func showConfig(in *invocation) error {
	data, node, err := in.readNode(configNode, in.session.Unrooted().Read(proto.OpGetData, configNode, in.has("w")))
	if err != nil {
		return err
	}
	if !in.has("c") {
		return in.report(node, string(data))
	}
	var version string
	var addrs []string
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if key == "version" {
			version = value
		} else if member, err := proto.ParseMember(key, value); err == nil && member.Client != nil {
			addr := *member.Client
			if ip, _ := netip.ParseAddr(addr.Host); addr.Host == "" || ip.IsUnspecified() {
				addr.Host = member.Peers[0].Host
			}
			addrs = append(addrs, addr.String())
		}
	}
	return in.report(node, version+" "+strings.Join(addrs, ","))
}

func reconfigure(in *invocation) error {
	whole, err := in.oneOf("file", "members")
	if err != nil {
		return err
	}
	if (whole != "") == (in.has("add") || in.has("remove")) {
		return in.misuse("give either the whole membership or changes to it")
	}
	version, err := strconv.ParseInt(cmp.Or(in.options["v"], "-1"), 16, 64)
	if err != nil {
		return in.misuse("-v needs the version that config prints, in hex")
	}
	if whole == "file" {
		file, err := loadProperties(in.options["file"])
		if err != nil {
			return err
		}
		var lines []string
		for _, key := range file.Keys() {
			lines = append(lines, key+"="+strings.TrimSpace(file.GetString(key, "")))
		}
		in.options["members"] = strings.Join(lines, ",")
	}
	var body []byte
	for _, option := range []string{"add", "remove", "members"} {
		var list []byte // null unless given
		if in.has(option) {
			list = []byte(strings.ToLower(in.options[option]))
		}
		body = proto.AppendBytes(body, list)
	}
	data, node, err := in.readNode(configNode, in.session.Send(proto.OpReconfig, configNode, proto.AppendInt64(body, version)))
	if err != nil {
		return err
	}
	return in.report(node, "Committed new configuration:", string(data))
}

func loadProperties(name string) (*properties.Properties, error) {
	return (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadFile(name)
}
