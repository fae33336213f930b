package slug

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOfGivesDistinctNamesThatGitAccepts(t *testing.T) {
	seen := map[string]string{}
	for _, text := range []string{"api", "API", "a/b", "a b", "..", "x.lock", "-rf", "日本語", "", "1.10", strings.Repeat("x", 300)} {
		name := Of(text)
		if other, taken := seen[strings.ToLower(name)]; taken {
			t.Errorf("%q and %q both give %q", text, other, name)
		}
		seen[strings.ToLower(name)] = text
		if strings.Contains(name, "/") || exec.Command("git", "check-ref-format", "refs/x/"+name).Run() != nil {
			t.Errorf("%q gives %q, which is not one ref component", text, name)
		}
	}
	if got := Of("1.10"); got != "1.10" {
		t.Errorf("a safe name became %q", got)
	}
}
