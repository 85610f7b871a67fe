package server

import (
	"bufio"

	"github.com/paddock-zk/paddock/net/peer"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

const (
	// packetSlackBytes is what a packet may hold beyond one largest transaction: a batch, or a connection's writes.
	packetSlackBytes = 4 << 20
	// packetCostBytes is counted for each packet, so that small ones are bounded too.
	packetCostBytes = 64
)

// peers joins the peer network to the Node: it is the one's Handler and the other's Network.
type peers struct {
	*peer.Network
	server *Server
	node   *quorum.Node // the writer's; set before its first round
}

func (s *Server) maxPacketBytes() int { return s.maxTxnBytes() + packetSlackBytes }

func (s *Server) listenToPeers() (*peers, error) {
	p := &peers{server: s}
	var err error
	p.Network, err = peer.Listen(peer.Options{
		ID: s.cfg.ServerID, Membership: s.cfg.Membership, ListenOnAllIPs: s.cfg.QuorumListenOnAllIPs,
		MaxPacketBytes: s.maxPacketBytes(), Logger: s.limited,
	}, p)
	return p, err
}

func (p *peers) Dial(id int64) quorum.Link { return p.Network.Dial(id) }

func (p *peers) Notification(from int64, m proto.Notification) {
	p.server.writer.enqueue(packetCostBytes+len(m.Config), func() { p.node.Notification(from, m) })
	p.server.writer.raise()
}

func (p *peers) ElectionLink(id int64, up bool) {
	p.server.writer.post(func() { p.node.ElectionLink(id, up) })
}

func (p *peers) Packets(link *peer.Link, packets []proto.Packet) {
	bytes := 0
	for i := range packets {
		bytes += packetCostBytes + len(packets[i].Data) + len(packets[i].Auth)
	}
	p.server.writer.enqueue(bytes, func() {
		for i := range packets {
			p.node.Packet(link, &packets[i])
		}
	})
	p.server.writer.Proceed()
}

func (p *peers) Snapshot(link *peer.Link, zxid proto.Zxid, r *bufio.Reader) error {
	image, err := zookeeper.ReadSnap(r, p.server.maxPacketBytes(), p.server.cfg.ExtendedTypes)
	if err == nil {
		p.server.writer.post(func() { p.node.Image(link, zxid, image) })
	}
	return err
}

func (p *peers) Drained(*peer.Link) { p.server.writer.raise() }

func (p *peers) Closed(link *peer.Link, cause error) {
	p.server.writer.post(func() { p.node.Closed(link, cause) })
}
