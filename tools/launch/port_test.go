package launch

import "testing"

// Nothing in the process remembers a port but its claim, which other processes meet in the same way.
func TestAPortThatIsNotOpenYetIsNotChosenAgain(t *testing.T) {
	chosen := map[string]bool{}
	for range 600 { // by chance alone, about eight would repeat
		port, err := freePort()
		if err != nil || chosen[port] {
			t.Fatalf("port %s: %v", port, err)
		}
		chosen[port] = true
	}
}
