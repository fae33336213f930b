package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	parser, err := (&app{}).parser(commands())
	if err != nil {
		t.Fatal(err)
	}
	// A use of bloom ends where the shell would take over.
	use := regexp.MustCompile(`(?m)(?:^ +|\$\(|\| |-- )bloom((?: +(?:"[^"]*"|'[^']*'|[^\s"'|&<>)#]+))*)`)
	word := regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	for _, node := range commandTree(t) {
		_, examples, _ := strings.Cut(node.Detail, "Example:")
		shown := false
		for _, found := range use.FindAllStringSubmatch(examples, -1) {
			args := word.FindAllString(found[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], `"'`)
			}
			traced, err := kong.Trace(parser, args)
			if err != nil || traced.Error != nil {
				t.Errorf("%s: %v %v", found[0], err, traced.Error)
			} else if selected := traced.Selected(); selected != nil {
				shown = shown || strings.HasPrefix(selected.FullPath()+" ", node.FullPath()+" ")
			}
		}
		if !shown && !node.Hidden && node.Parent != nil {
			t.Errorf("the help of `%s` has no example of it", node.FullPath())
		}
	}
}
