package gate

import (
	"fmt"
	"testing"
)

func TestTheLastLineOfOutputIsTheLastWithText(t *testing.T) {
	var output lastLine
	for _, step := range []struct{ written, want string }{{"", ""}, {"Building\nListening\n", "Listening"}, {"\n \n", "Listening"}, {"Changed", "Changed"}} {
		if fmt.Fprint(&output, step.written); output.last() != step.want {
			t.Errorf("after %q the last line is %q, want %q", step.written, output.last(), step.want)
		}
	}
}
