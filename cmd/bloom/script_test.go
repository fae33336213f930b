package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/testkit/scratch"
)

func TestMain(m *testing.M) {
	// Scripts mostly wait, for back-offs and leases, so more of them run than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0)))
	testscript.Main(m, map[string]func(){"bloom": main})
}

// TestScript runs each transcript in testdata/script against the binary and real git.
// Scripts start in $WORK, with a scratch HOME beside it and a PATH of their own.
func TestScript(t *testing.T) {
	t.Parallel()
	tools := scratch.Tools(t)
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			bin, _, _ := strings.Cut(env.Getenv("PATH"), string(os.PathListSeparator))
			env.Vars = append(env.Vars, scratch.Env(t, bin, tools)...)
			env.Setenv("OUT", t.TempDir()) // for files that must not be inside a repository
			env.Setenv("TESTDATA", testdata)
			// Agents run under the guard. They take their scripts from $WORK, and leave their markers in $OUT.
			env.Setenv("BLOOM_GUARD", fmt.Sprintf("{read: [%q], write: [%q]}", env.WorkDir, env.Getenv("OUT")))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"commit": commit, "capture": capture, "await": await, "status": status,
			"actor": actor, "share": share, "running": running, "includes": includes,
		},
	})
}

// commit makes the current folder a repository, if it is not the root of one, and commits everything in it.
func commit(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat(ts.MkAbs(".git")); err != nil {
		ts.Check(ts.Exec("git", "init", "-q"))
	}
	ts.Check(ts.Exec("git", "add", "-A"))
	ts.Check(ts.Exec("git", "commit", "-q", "--allow-empty", "-m", cmp.Or(strings.Join(args, "\n\n"), "Start")))
}

// capture NAME [REGEXP] sets a variable to the last command's output, or to the pattern's first group in it.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(value)
		if len(match) < 2 {
			ts.Fatalf("no match for %s", args[1])
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

// await COMMAND... repeats a command until it succeeds, for what happens in the background.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("%v never succeeded", args)
		}
	}
}

// status CODE COMMAND... runs a command that must exit with exactly that code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s: %s, want %s", filepath.Base(args[1]), got, args[0])
	}
}

// actor defines the agent "actor", which speaks JSON as a model's CLI does and takes
// its behaviour from $WORK/actor.sh. See testdata/actor/run.sh.
func actor(ts *testscript.TestScript, _ bool, _ []string) {
	dir := filepath.Join(ts.Getenv("HOME"), ".bloom")
	ts.Check(os.CopyFS(dir, os.DirFS("testdata/actor")))
}

// share CLONE... commits the current folder with a config that names a remote, pushes
// it to the new bare repository $OUT/origin.git, and clones that into $OUT/CLONE.
func share(ts *testscript.TestScript, _ bool, clones []string) {
	config, _ := os.ReadFile(ts.MkAbs("bloom.config.yaml"))
	ts.Check(os.WriteFile(ts.MkAbs("bloom.config.yaml"), append(config, "remote: origin\n"...), 0o644))
	commit(ts, false, nil)
	origin := filepath.Join(ts.Getenv("OUT"), "origin.git")
	ts.Check(ts.Exec("git", "init", "-q", "--bare", origin))
	ts.Check(ts.Exec("git", "remote", "add", "origin", origin))
	ts.Check(ts.Exec("git", "push", "-q", "-u", "origin", "HEAD"))
	for _, clone := range clones {
		ts.Check(ts.Exec("git", "clone", "-q", origin, filepath.Join(ts.Getenv("OUT"), clone)))
	}
}

// running FILE checks that the process whose id is in a file is alive. One that only waits to be reaped is not.
func running(ts *testscript.TestScript, negate bool, args []string) {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(ts.ReadFile(args[0]))).Output()
	if alive := len(state) > 0 && state[0] != 'Z'; alive == negate {
		ts.Fatalf("the process in %s has the state %q", args[0], state)
	}
}

// includes FILE checks that the last command's JSON says all that the file's does. It may have further keys and items.
func includes(ts *testscript.TestScript, _ bool, args []string) {
	if missing := lacks(gjson.Parse(ts.ReadFile("stdout")), gjson.Parse(ts.ReadFile(args[0]))); missing != "" {
		ts.Fatalf("the output lacks %s", missing)
	}
}

// lacks returns the first part of want that got does not have, or "".
func lacks(got, want gjson.Result) string {
	switch {
	case want.IsObject() && got.IsObject():
		have := got.Map()
		for key, value := range want.Map() {
			if missing := lacks(have[key], value); missing != "" {
				return key + ": " + missing
			}
		}
	case want.IsArray() && got.IsArray():
		rest := got.Array()
		for _, item := range want.Array() {
			i := slices.IndexFunc(rest, func(candidate gjson.Result) bool { return lacks(candidate, item) == "" })
			if i < 0 {
				return item.Raw
			}
			rest = rest[i+1:]
		}
	case got.Type != want.Type || got.String() != want.String():
		return want.Raw
	}
	return ""
}
