package ensemble

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

// Clients contend for a few registers at a time and then move on, which keeps each one's history short.
const registerCount, hotRegisters, answersPerMove = 256, 3, 200

func registerPath(n int64) string { return fmt.Sprintf("/register-%d", n%registerCount) }

// A crowd is clients on every server, which note all that they ask and are told.
type crowd struct {
	members []*launch.Member
	users   []*user
	began   time.Time
	answers atomic.Int64 // about registers
	stop    func()
}

// A user keeps one session to the end, through any server that will have it.
type user struct {
	*crowd
	id   int
	dice *rand.Rand
	// A user with little patience leaves requests behind in frozen servers. One with a lot, and long
	// pauses, asks a frozen leader after its successor has moved on.
	patience, maxPause time.Duration

	conn     *client.Conn
	versions map[string]int32
	serial   int
	history  []porcupine.Operation
	created  []string // acknowledged
	resumes  int
}

func startCrowd(t *testing.T, members []*launch.Member, seed uint64) *crowd {
	c, setup := &crowd{members: members, began: time.Now()}, dial(t, members[0])
	for n := range int64(registerCount) {
		create(t, setup, registerPath(n), "", proto.ModePersistent)
	}
	for id := range 4 * len(members) {
		u := &user{
			crowd: c, id: id, dice: rand.New(rand.NewPCG(seed, uint64(id))), versions: map[string]int32{},
			conn: dial(t, members[id%len(members)]), patience: 300 * time.Millisecond, maxPause: 2 * time.Millisecond,
		}
		if id >= 2*len(members) {
			u.patience, u.maxPause = rig.Patience, time.Second
		}
		u.created = []string{u.home(), u.home() + "/alive"}
		create(t, u.conn, u.created[0], "", proto.ModePersistent)
		create(t, u.conn, u.created[1], "", proto.ModeEphemeral)
		c.users = append(c.users, u)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, u := range c.users {
		running.Go(func() {
			if err := u.run(ctx); err != nil {
				t.Errorf("client %d, with session %v: %v", u.id, u.conn.Granted.Session, err)
			}
		})
	}
	c.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(c.stop)
	return c
}

func (c *crowd) now() int64 { return int64(time.Since(c.began)) }

func (c *crowd) awaitProgress(t *testing.T) {
	t.Helper()
	target := c.answers.Load() + 200
	rig.Eventually(t, "the clients to be served", func() bool { return c.answers.Load() >= target })
}

func (u *user) home() string { return fmt.Sprintf("/client-%d", u.id) }

func (u *user) run(ctx context.Context) (err error) {
	defer func() { u.conn.Drop() }()
	for ; ctx.Err() == nil && err == nil; time.Sleep(time.Duration(u.dice.Int64N(int64(u.maxPause)))) {
		u.conn.Patience = u.patience
		switch roll := u.dice.IntN(200); {
		case roll == 0: // or all would end up on the servers that failed last
			err = u.move()
		case roll < 4:
			err = u.recoverFrom(u.createMany())
		default:
			path := registerPath(u.answers.Load()/answersPerMove + u.dice.Int64N(hotRegisters))
			err = u.perform(action(roll%3), path)
		}
	}
	return err
}

// createMany keeps a pipeline full for a moment, so that faults also meet batches.
func (u *user) createMany() error {
	first := u.serial
	path := func(i int) string { return fmt.Sprintf("%s/%d", u.home(), first+i) }
	u.serial += 32
	return callAll(u.conn, proto.OpCreate, u.serial-first, func(i int) []byte {
		return (&proto.Write{Op: proto.OpCreate, Path: []byte(path(i)), ACL: proto.OpenACL}).Append(nil)
	}, func(i int, _ proto.Reader) { u.created = append(u.created, path(i)) })
}

// perform adds one operation to the history. One that gets no answer may have happened, but only until
// the session has resumed: a resume is answered behind all that the session sent before (Q3).
func (u *user) perform(a action, path string) error {
	u.serial++
	req := request{a, path, register{fmt.Sprintf("%d-%d", u.id, u.serial), u.versions[path]}}
	call := u.now()
	state, err := u.send(req)
	res := response{succeeded, state}
	switch {
	case err == nil:
		u.versions[path] = state.version
		u.answers.Add(1)
	case errors.Is(err, proto.BadVersion):
		res.outcome, err = mismatched, nil
	default:
		res.outcome, err = unanswered, u.recoverFrom(err)
	}
	u.history = append(u.history, porcupine.Operation{ClientId: u.id, Input: req, Call: call, Output: res, Return: u.now()})
	return err
}

func (u *user) send(req request) (register, error) {
	switch req.action {
	case syncAndRead:
		if err := u.conn.Sync(); err != nil {
			return register{}, err
		}
		data, stat, err := u.conn.Get(req.path)
		return register{string(data), stat.Version}, err
	case write:
		req.version = proto.AnyVersion
	}
	stat, err := u.conn.Set(req.path, []byte(req.value), req.version)
	return register{req.value, stat.Version}, err
}

// recoverFrom moves on from a connection that has closed or is silent. Any other error is returned.
func (u *user) recoverFrom(err error) error {
	if client.Closed(err) || errors.Is(err, os.ErrDeadlineExceeded) {
		return u.move()
	}
	return err
}

// move resumes the session on a random server. No fault lasts long enough for it to expire (Q4).
func (u *user) move() (err error) {
	u.conn.Drop()
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		var resumed *client.Conn
		if resumed, err = resumeWithin(u.patience, u.conn, u.members[u.dice.IntN(len(u.members))].Addr); err == nil {
			u.conn, u.resumes = resumed, u.resumes+1
		}
		if err == nil || errors.Is(err, client.ErrExpired) {
			break
		}
	}
	return err
}

// resumeWithin gives up on a silent server, which may then still act on the handshake, as with real clients.
func resumeWithin(patience time.Duration, c *client.Conn, addr string) (*client.Conn, error) {
	var resumed *client.Conn
	answer, left := make(chan error), make(chan struct{})
	go func() {
		var err error
		resumed, err = c.Resume(addr)
		select {
		case answer <- err:
		case <-left:
			if err == nil {
				resumed.Drop()
			}
		}
	}()
	select {
	case err := <-answer:
		return resumed, err
	case <-time.After(patience):
		close(left)
		return nil, os.ErrDeadlineExceeded
	}
}
