package diagram

import (
	"strings"
	"testing"

	"github.com/bloom/action/internal/view"
)

func TestATitleCannotBreakOutOfItsNode(t *testing.T) {
	const title = "a\"] --> x[\"`<b>\\"
	p := &view.Plan{
		Tasks:        []view.Task{{ID: "first", Title: title, Standing: view.Standing{State: view.Done}}, {ID: "second", Standing: view.Standing{State: view.Ready}, Needs: []string{"first"}}},
		CriticalPath: []string{"first", "second"},
	}
	mermaid := Mermaid(p)
	if strings.Count(mermaid, `"`) != 4 || strings.Contains(mermaid, "`") || strings.Contains(mermaid, "<b>") || strings.Contains(mermaid, "-->") || !strings.Contains(mermaid, "t0 ==> t1") {
		t.Errorf("the Mermaid is:\n%s", mermaid)
	}
	if dot := Dot(p); !strings.Contains(dot, `label="a\"] --> x[\"`+"`"+`<b>\\\nfirst`) || !strings.Contains(dot, "t0 -> t1 [penwidth=3]") {
		t.Errorf("the DOT is:\n%s", dot)
	}
}
