//go:build e2e

// Package kit sets the scene for end-to-end tests, which e2e/run starts: the
// bloom binary, the pinned tools, and a user with a scratch home.
package kit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const nobody = 65534

// MainAsUser is a TestMain for tests that root cannot run, as Claude Code and
// Gitea refuse it. Under root it runs them as nobody, from a scratch directory,
// so they must embed their test data.
func MainAsUser(m *testing.M) {
	if os.Geteuid() != 0 {
		os.Exit(m.Run())
	}
	err := rerunAsNobody()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "run the tests as nobody:", err)
		os.Exit(1)
	}
}

func rerunAsNobody() error {
	dir, err := os.MkdirTemp("/tmp", "bloom-user.")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Go builds a test where only its owner can reach it.
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	copied := filepath.Join(dir, filepath.Base(os.Args[0]))
	if err := errors.Join(os.WriteFile(copied, program, 0o755), os.Chown(copied, nobody, nobody), os.Chown(dir, nobody, nobody)); err != nil {
		return err
	}
	cmd := exec.Command(copied, os.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "HOME="+dir, "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd.Run()
}

// Binary returns the path of the bloom that e2e/run built.
func Binary(t testing.TB) string {
	t.Helper()
	return existing(t, "BLOOM_E2E_BINARY", "")
}

// Tool returns the path of an installed tool's file, such as "gitea/bin/gitea".
func Tool(t testing.TB, path string) string {
	t.Helper()
	return existing(t, "BLOOM_TEST_TOOLS", path)
}

func existing(t testing.TB, variable, below string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set: start these tests with e2e/run", variable)
	}
	path := filepath.Join(os.Getenv(variable), below)
	if _, err := os.Stat(path); err != nil {
		t.Fatal(err)
	}
	return path
}

// User is someone with an empty home, a git identity, and nothing on PATH but
// bloom, node, git and the basic utilities.
type User struct {
	Home string
	Env  []string
	t    testing.TB
}

// NewUser makes a user who lasts as long as the test.
func NewUser(t testing.TB) *User {
	t.Helper()
	u := &User{Home: t.TempDir(), t: t}
	u.Env = []string{"HOME=" + u.Home, "TMPDIR=" + t.TempDir(), "PATH=" + u.Path("bin"), "SHELL=/bin/bash", "GIT_CONFIG_NOSYSTEM=1", "DO_NOT_TRACK=1"}
	u.Write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	u.Install(Binary(t))
	// Links, not /usr/bin itself: an agent CLI installed there must never be the one that runs.
	for _, name := range strings.Fields("node git sh bash env cat cp mv rm ls mkdir touch chmod echo printf test true false sleep " +
		"head tail wc tr cut sort uniq grep sed find xargs dirname basename readlink uname id date tee mktemp which ldd") {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		u.Install(path)
	}
	return u
}

// Path returns the full path of a name in the user's home.
func (u *User) Path(name string) string { return filepath.Join(u.Home, name) }

// Install puts a program on the user's PATH.
func (u *User) Install(program string) {
	u.t.Helper()
	if err := errors.Join(os.MkdirAll(u.Path("bin"), 0o755), os.Symlink(program, u.Path("bin/"+filepath.Base(program)))); err != nil {
		u.t.Fatal(err)
	}
}

// Write writes a file in the user's home.
func (u *User) Write(name, content string) {
	u.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(u.Path(name)), 0o755), os.WriteFile(u.Path(name), []byte(content), 0o644)); err != nil {
		u.t.Fatal(err)
	}
}

// Command prepares a program from the user's PATH, to run in dir.
func (u *User) Command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), u.Path("bin/"+program), args...)
	cmd.Dir, cmd.Env = dir, u.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // A test that times out runs no clean-up.
	return cmd
}

// Run returns the trimmed standard output of a command that must succeed.
func (u *User) Run(dir, program string, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := u.Command(dir, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Repo makes a repository in the user's home, with the files as its first commit.
func (u *User) Repo(name string, files map[string]string) string {
	u.t.Helper()
	dir := u.Path(name)
	u.Run(u.Home, "git", "init", "-q", dir)
	for file, content := range files {
		u.Write(filepath.Join(name, file), content)
	}
	u.Run(dir, "git", "add", "-A")
	u.Run(dir, "git", "commit", "-q", "--allow-empty", "-m", "Start")
	return dir
}
