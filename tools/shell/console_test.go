package shell

import (
	"bufio"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
)

func TestProgressShowsOnceAJobIsSlowAndGivesWayToResults(t *testing.T) {
	screen, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer tty.Close()
	synctest.Test(t, func(t *testing.T) {
		c := newConsole(tty, tty, false)
		c.begin()
		progress := c.progress("Read")
		progress(1)
		time.Sleep(time.Second)
		progress(9)
		progress(1)
		_ = c.print("result") // end reports it
		if err := c.end(); err != nil {
			t.Fatal(err)
		}
	})
	got, err := bufio.NewReader(screen).ReadString('\n')
	if want := eraseLine + "Read 10 nodes, 10 a second" + eraseLine + "result\r\n"; got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
