// Package server wires Paddock together and owns the goroutines of the write pipeline.
//
//	event loops ──► intake ──► writer: prepare ──► disk worker, and followers
//	     ▲             ▲───────────────────────────────┘ synced, acknowledged
//	     └─ replies, events ── writer: apply
//
// Reads never enter it unless they wait behind a write of their own session.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/net/front"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/server/admin"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/session"
	"github.com/paddock-zk/paddock/store"
)

// ErrDataDir wraps whatever makes the data directory unusable.
var ErrDataDir = errors.New("cannot use the data directory")

// Run serves until ctx ends or the server fails. It calls ready once the data is recovered, the ports are open
// and a standalone server serves. A member does not wait for a quorum: its peers may be started only after it.
func Run(ctx context.Context, cfg *config.Config, logger *slog.Logger, ready func()) error {
	for _, warning := range cfg.Warnings {
		logger.Warn("configuration", "warning", warning)
	}
	if err := CheckZooKeeperStopped(cfg.DataDir, cfg.DataLogDir); err != nil {
		return fmt.Errorf("%w: %w", ErrDataDir, err)
	}
	paceCollector(ctx, logger)
	s, err := Listen(cfg, claimProcessors(), logger)
	if err != nil {
		return err
	}
	s.writer.ready = ready
	return s.Serve(ctx, disk.OS{}, StoreOptions(cfg, logger))
}

// StoreOptions returns the settings of the data directory.
func StoreOptions(cfg *config.Config, logger *slog.Logger) store.Options {
	return store.Options{
		DataDir: cfg.DataDir, LogDir: cfg.DataLogDir, NoAutocreate: !cfg.AutocreateDataDir,
		NoSync: !cfg.ForceSync, SnapshotBytes: cfg.SnapshotLogBytes, Member: cfg.Membership != nil, Logger: logger,
		Import: cfg.Import, Now: time.Now(),
		Retention: store.Retention{Snapshots: cfg.SnapRetainCount, KeepAll: !cfg.Purge},
	}
}

// A Server is a client port and, while Serve runs, the data behind it.
type Server struct {
	cfg     *config.Config
	logger  *slog.Logger
	limited *slog.Logger
	started time.Time
	service *session.Service
	front   *front.Front
	writer  writer
}

// Listen opens the client port, with this many event loops. It answers ruok from here on, however
// long recovery takes. The caller must go on to call Serve.
func Listen(cfg *config.Config, loops int, logger *slog.Logger) (*Server, error) {
	s := &Server{cfg: cfg, logger: logger, limited: newRateLimitedLogger(logger), started: time.Now()}
	s.writer.server = s
	s.writer.init()
	auth := &engine.Auth{SkipACL: cfg.SkipACL, SuperDigests: cfg.SuperDigests}
	if cfg.DigestEnabled {
		auth.DigestHash = cfg.DigestHash
	}
	words := &admin.Words{Version: AnnouncedVersion(), Enabled: cfg.WordEnabled, Status: s.status}
	s.service = &session.Service{
		Pipeline: &s.writer, Auth: auth, Word: words.Answer, Logger: s.limited,
		MaxRequestBytes: cfg.MaxBuffer, MinTimeout: cfg.MinSessionTimeout, MaxTimeout: cfg.MaxSessionTimeout,
		Now: func() time.Duration { return time.Since(s.started) },
	}
	if cfg.Membership != nil {
		s.service.Lease = new(session.Lease)
	}
	var err error
	s.front, err = front.Listen(s.service, front.Options{
		Address: cfg.ClientAddress, Loops: loops, KeepAlive: cfg.ClientTCPKeepAlive,
		MaxPerAddress: cfg.MaxClientCnxns, MaxTotal: cfg.MaxCnxns, Logger: s.limited,
	})
	if err != nil {
		return nil, err
	}
	s.front.Start()
	logger.Info("listening", "version", Version, "address", s.Addr())
	return s, nil
}

// Addr returns the client port's address.
func (s *Server) Addr() net.Addr { return s.front.Addr() }

// Serve recovers the data and serves it until ctx ends or the server fails. It closes the port.
func (s *Server) Serve(ctx context.Context, fs disk.FS, opts store.Options) error {
	data, recovered, err := store.Open(fs, opts)
	if err != nil {
		s.front.Close()
		return fmt.Errorf("%w: %w", ErrDataDir, err)
	}
	err = s.serveRecovered(ctx, data, recovered)
	s.front.Close()
	if closeErr := data.Close(); err == nil && closeErr != nil {
		err = fmt.Errorf("cannot close the transaction log cleanly: %w", closeErr)
	}
	if err == nil {
		s.logger.Info("stopped")
	}
	return err
}

func (s *Server) serveRecovered(ctx context.Context, data *store.Store, recovered store.Recovered) error {
	jobs := &workers{writer: &s.writer, work: newSignal(), slowAbove: s.cfg.FsyncWarningThreshold, logger: s.limited}
	world := replica.World{Service: s.service, Store: data, Workers: jobs, Random: rand.Reader}
	network := new(peers)
	if s.cfg.Membership != nil {
		var err error
		if network, err = s.listenToPeers(); err != nil {
			recovered.Tree.Close()
			return err
		}
		defer network.Close()
		world.Network = network
	}
	r := replica.New(recovered, s.replicaOptions(), world, s.instant())
	network.node = r.Node()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := jobs.runInOrder(); err != nil {
			return fmt.Errorf("stopping, because writes can no longer be made durable: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		err := s.writer.run(ctx, r)
		r.Shutdown()
		s.writer.close()
		jobs.stop()
		return err
	})
	group.Go(func() error {
		s.serveScripts(ctx, r, data)
		return nil
	})
	err := group.Wait()
	jobs.aside.Wait()
	r.Close()
	if errors.Is(err, quorum.ErrForeignHistory) {
		return fmt.Errorf("%w: %w", ErrDataDir, err)
	}
	return err
}

// minTxnLimitBytes keeps a small jute.maxbuffer from leaving no room for a transaction's own header.
const minTxnLimitBytes = 64 << 10

// maxTxnBytes is the most that a ZooKeeper peer with the same jute.maxbuffer reads.
func (s *Server) maxTxnBytes() int { return max(2*s.cfg.MaxBuffer, minTxnLimitBytes) }

func (s *Server) replicaOptions() replica.Options {
	return replica.Options{
		Quorum: quorum.Config{
			ID: s.cfg.ServerID, Membership: s.cfg.Membership, TickInterval: tickInterval(s.cfg),
			FailoverTimeout: s.cfg.FailoverTimeout, InitLimit: s.cfg.InitLimit, SyncLimit: s.cfg.SyncLimit,
			Limits: quorum.DefaultLimits, Logger: s.limited,
		},
		ReapInterval: s.cfg.ContainerCheckInterval, ReapPerMinute: s.cfg.ContainerMaxPerMinute,
		Rules: engine.Rules{
			Auth: s.service.Auth, ExtendedTypes: s.cfg.ExtendedTypes, EnforceQuota: s.cfg.EnforceQuota,
			MaxNeverUsedMs: s.cfg.ContainerMaxNeverUsed.Milliseconds(), MaxTxnBytes: s.maxTxnBytes(),
			OnQuotaBreach: func(b engine.QuotaBreach) {
				s.limited.Warn("quota exceeded", "path", b.Path, b.Unit, b.Used, "limit", b.Limit, "refused", b.Hard)
			},
		},
	}
}

func (s *Server) instant() replica.Instant {
	now := time.Now()
	return replica.Instant{WallMs: now.UnixMilli(), Monotonic: now.Sub(s.started)}
}

func (s *Server) status() (admin.Status, bool) {
	tree, zxid := s.service.Tree()
	if tree == nil {
		return admin.Status{}, false
	}
	defer tree.Close()
	status := admin.Status{
		Stats: s.service.Stats(), Status: s.writer.lastStatus(), Connections: s.front.Connections(),
		Zxid: zxid, Nodes: tree.NodeCount(),
	}
	status.Migrating, status.RandomPasswords = tree.Migration()
	return status, status.Mode != ""
}
