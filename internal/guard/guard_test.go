package guard

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/testkit/scratch"
)

var update = flag.Bool("update", false, "rewrite the golden profile")

// inScratchHome makes a HOME with a key, some notes, a checkout and a work tree, and returns the policy of an agent there.
func inScratchHome(t *testing.T) Policy {
	t.Helper()
	scratch.Enter(t)
	scratch.Sh(t, os.Getenv("HOME"), `mkdir -p .ssh notes checkout/.git/objects tree/a tree/b
		echo key >.ssh/id; echo diary >notes/diary; echo draft >checkout/draft; echo object >checkout/.git/objects/1; echo rc >.bashrc; ln -s .ssh/id shortcut`)
	return Policy{Write: []string{"~/tree"}, Hide: []string{"~/checkout"}, Read: []string{"~/checkout/.git/objects"}}
}

func start(t *testing.T, policy Policy) *Guard {
	t.Helper()
	g, err := New(policy)
	scratch.Must(t, err)
	t.Cleanup(g.Close)
	return g
}

func try(t *testing.T, launcher proc.Launcher, script string) (worked bool, output string) {
	t.Helper()
	var out strings.Builder
	code, err := launcher.Run(t.Context(), proc.Spec{Argv: []string{"sh", "-ec", script}, Dir: Expand("~/tree"), Stdout: &out, Stderr: &out})
	scratch.Must(t, err)
	return code == 0, out.String()
}

func TestOrdinaryWorkGoesOnAndMistakesAreStopped(t *testing.T) {
	for _, version := range []string{"2", "3", "5", "6", "99"} {
		t.Run("Landlock "+version, func(t *testing.T) {
			policy := inScratchHome(t)
			t.Setenv("BLOOM_GUARD_ABI", version)
			t.Setenv("SSH_AUTH_SOCK", Expand("~/agent.sock"))
			scratch.Must(t, Prove(t.Context()))
			g := start(t, policy)
			for _, script := range []string{
				"echo x >a/x; ln a/x b/y; mv a/x b/x; : >b/x; rm -r b", "cat ~/notes/diary ~/.bashrc ~/checkout/.git/objects/1",
				`f=$(mktemp); echo x >"$f"; rm "$f"`, "mkdir ~/.cache/tool; echo x >~/.cache/tool/x", "echo x >/dev/null", "sleep 5 & kill $!",
			} {
				if worked, output := try(t, g, script); !worked {
					t.Errorf("%s: %s", script, output)
				}
			}
			for _, script := range []string{
				"cat ~/.ssh/id", "cat ~/shortcut", "ln ~/.ssh/id key", "cat ~/checkout/draft", `test -n "$SSH_AUTH_SOCK"`,
				"echo x >>~/.bashrc", "touch ~/new", "echo x >~/checkout/.git/objects/1", "mv ~/notes/diary diary", "rm -r ~/notes",
			} {
				if worked, _ := try(t, g, script); worked {
					t.Errorf("%s works under the guard", script)
				}
				if worked, output := try(t, proc.Direct{}, script); !worked {
					t.Errorf("%s fails even without the guard: %s", script, output)
				}
			}
		})
	}
}

func TestItStopsSignalsJustWhereItSaysSo(t *testing.T) {
	for _, version := range []string{"5", "99"} {
		policy := inScratchHome(t)
		t.Setenv("BLOOM_GUARD_ABI", version)
		server := exec.Command("sleep", "60")
		scratch.Must(t, server.Start())
		reach, err := Describe()
		scratch.Must(t, err)
		worked, _ := try(t, start(t, policy), "kill -0 "+strconv.Itoa(server.Process.Pid)+" || kill -0 $PPID")
		if stops := strings.Contains(strings.Join(reach.Stops, " "), "signals"); worked == stops {
			t.Errorf("a signal gets through: %v, although %v", worked, reach)
		}
		_ = server.Process.Kill()
		_ = server.Wait()
	}
}

func TestAKernelThatWouldBreakBuildsHasNoGuard(t *testing.T) {
	if runtime.GOOS == "linux" {
		for version, want := range map[string]string{"0": "no Landlock", "1": "before Linux 5.19"} {
			t.Setenv("BLOOM_GUARD_ABI", version)
			if err := Prove(t.Context()); !scratch.Says(err, want) {
				t.Errorf("with version %s: %v", version, err)
			}
		}
	}
}

func TestALaterCommandCanStopOneThatLingers(t *testing.T) {
	g := start(t, inScratchHome(t))
	_, err := g.Run(t.Context(), proc.Spec{Argv: []string{"sh", "-c", "sleep 60 & echo $! >pid"}, Dir: Expand("~/tree"), Linger: true, Tag: t.TempDir()})
	scratch.Must(t, err)
	if worked, output := try(t, g, "kill $(cat pid)"); !worked {
		t.Error(output)
	}
}

func TestAFileThatIsNewInHomeCanBeRead(t *testing.T) {
	g := start(t, inScratchHome(t))
	try(t, g, "true")
	scratch.Sh(t, Expand("~"), "echo new >lock; mv lock .bashrc; touch -t 203001010000 .")
	if _, output := try(t, g, "cat ~/.bashrc"); output != "new\n" {
		t.Error(output)
	}
}

func TestTheLineThatARefusalShowsAllowsIt(t *testing.T) {
	policy := inScratchHome(t)
	for script, want := range map[string]string{
		"cat ~/.ssh/id":          "read ~/.ssh/id; to allow that, put `guard: {read: [~/.ssh]}`",
		"cat ~/checkout/draft":   "{read: [~/checkout/draft]}",
		"echo x >~/notes/new":    "{write: [~/notes]}",
		"echo x >>~/.bashrc":     "{write: [~/.bashrc]}",
		"touch ../notes/other":   "{write: [~/notes]}",
		"mkdir ~/.tool":          "{write: [~/.tool]}",
		"touch s; ./s":           "",
		"touch s; $PWD/s":        "",
		"ls ~/nothing ~/.ssh/no": "",
	} {
		g := start(t, policy)
		_, output := try(t, g, script)
		watcher := g.Watch(Expand("~/tree"))
		_, _ = watcher.Write([]byte(output))
		refusal := watcher.Refusal()
		if refusal == nil || want == "" {
			if refusal != nil || want != "" {
				t.Errorf("%s: %v, from %s", script, refusal, output)
			}
			continue
		}
		allowing := policy
		if allowing.State = []string{refusal.Grant}; refusal.Key == "read" {
			allowing.State, allowing.Read = nil, []string{refusal.Grant}
		}
		if worked, _ := try(t, start(t, allowing), strings.Replace(script, "mkdir", "mkdir -p", 1)); !worked || !scratch.Says(refusal, want) {
			t.Errorf("%s: %v, after which it works: %v", script, refusal, worked)
		}
	}
}

func TestTheProfileForMacOS(t *testing.T) {
	words := seatbeltCommand(access{
		write:  []string{"/Users/me/.bloom/worktrees/app/a", "/private/tmp"},
		hidden: []string{"/Users/me/.ssh", `/Users/me/my "app"`},
		read:   []string{`/Users/me/my "app"/.git/objects`, "/Users/me/fixtures"},
	})
	got, file := strings.ReplaceAll(strings.Join(words, "\n"), "-D\n", "-D ")+"\n", filepath.Join("testdata", "seatbelt.golden")
	if *update {
		scratch.Must(t, os.WriteFile(file, []byte(got), 0o644))
	}
	if want, _ := os.ReadFile(file); got != string(want) {
		t.Errorf("the command is now:\n%s", got)
	}
}
