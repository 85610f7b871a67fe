package sim

import (
	"iter"

	"github.com/paddock-zk/paddock/disk"
)

type job struct {
	run  func() error
	then func()
}

func (p *process) InOrder(run func() error, then func()) {
	if p.jobs = append(p.jobs, job{run, then}); len(p.jobs) == 1 {
		p.whenDiskAllows(p.runNextJob)
	}
}

// runNextJob lets time pass between a job's effect and the news of it.
func (p *process) runNextJob() {
	j := p.jobs[0]
	p.jobs[0].run = func() error { return nil } // a clean stop must not run it again
	if !p.serving() {
		p.finishSuspended() // as the installation of a copy would wait for it to
	}
	if p.survives(j.run()) {
		p.after(p.w.upTo(p.w.diskTime/4), func() {
			p.post(j.then)
			if p.jobs = p.jobs[1:]; len(p.jobs) > 0 {
				p.whenDiskAllows(p.runNextJob)
			}
		})
	}
}

// Aside runs a job as a coroutine that waits at each write. Only a snapshot writes, so there is one
// such at a time, and transactions are applied in its midst.
func (p *process) Aside(run func(), then func()) {
	p.whenDiskAllows(func() {
		var wait func()
		next, _ := iter.Pull(func(yield func(struct{}) bool) {
			wait = func() { yield(struct{}{}) }
			p.inWrite = wait
			run()
		})
		p.continueAside(func() (waiting bool) {
			p.inWrite = wait
			_, waiting = next()
			p.inWrite = nil
			return waiting
		}, then)
	})
}

func (p *process) continueAside(step func() (waiting bool), then func()) {
	waiting, applied := step(), p.zxid()
	if waiting {
		p.suspended = step
	}
	switch {
	case !p.survives(nil):
	case waiting:
		p.after(p.w.anyScale(tickInterval), func() {
			if p.zxid() > applied {
				p.w.reached["a write during a snapshot"]++
			}
			p.continueAside(step, then)
		})
	default:
		p.after(p.w.upTo(p.w.diskTime/4), func() { p.post(then) })
	}
}

func (p *process) finishSuspended() {
	for p.suspended != nil && p.suspended() {
	}
}

func (p *process) whenDiskAllows(do func()) {
	w := p.w
	p.after(max(p.stalledUntil-w.now, 0)+w.upTo(w.diskTime*3/4), func() {
		if w.now < p.stalledUntil {
			p.whenDiskAllows(do)
		} else {
			do()
		}
	})
}

// A slowFS calls its server's inWrite before each write to a new file.
type slowFS struct {
	disk.FS
	server *server
}

type slowFile struct {
	disk.File
	server *server
}

func (fs slowFS) Create(name string) (disk.File, error) {
	f, err := fs.FS.Create(name)
	if err != nil {
		return nil, err
	}
	return slowFile{f, fs.server}, nil
}

func (f slowFile) WriteAt(b []byte, offset int64) (int, error) {
	if f.server.inWrite != nil {
		f.server.inWrite()
	}
	return f.File.WriteAt(b, offset)
}
