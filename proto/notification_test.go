package proto

import (
	"bytes"
	"errors"
	"testing"
)

const (
	hexVote28 = "00000002 0000000000000003 0000000400000005 0000000000000006 "
	hexVote   = hexVote28 + "0000000000000007 00000002 00000001 63"
)

func TestNotificationForms(t *testing.T) {
	form := func(epoch int64, config string, paddock bool) Notification {
		return Notification{Leading, Vote{3, MakeZxid(4, 5), epoch}, 6, config, paddock}
	}
	for text, want := range map[string]Notification{
		hexVote28:                               form(4, "", false),
		hexVote28 + "0000000000000007 00000001": form(7, "", false),
		hexVote28 + "0000000000000007 00000002": form(7, "", false),
		hexVote:                                 form(7, "c", false),
		hexVote + "ff":                          form(7, "c", false),
		hexVote + "506164646f636b":              form(7, "c", true),
		hexVote + "506164646f636b ff":           form(7, "c", true),
	} {
		if got, err := ParseNotification(unhex(t, text)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	if n := form(7, "c", true); !bytes.Equal(n.Append(nil), unhex(t, hexVote+"506164646f636b")) {
		t.Errorf("encoded as %x", n.Append(nil))
	}
}

func TestMalformedNotifications(t *testing.T) {
	whole := unhex(t, hexVote)
	for size := range len(whole) {
		_, err := ParseNotification(whole[:size])
		if isOldForm := size == 28 || size == 40; errors.Is(err, ErrMalformed) == isOldForm {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	whole[3] = 4
	if _, err := ParseNotification(whole); !errors.Is(err, ErrMalformed) {
		t.Errorf("unknown state: %v", err)
	}
}

func FuzzNotification(f *testing.F) {
	f.Add(unhex(f, hexVote28))
	f.Add(append(unhex(f, hexVote), paddockMarker...))
	f.Fuzz(func(t *testing.T, body []byte) {
		n, err := ParseNotification(body)
		if err != nil {
			return
		}
		if again, err := ParseNotification(n.Append(nil)); err != nil || again != n {
			t.Errorf("%+v came back as %+v, %v", n, again, err)
		}
	})
}
