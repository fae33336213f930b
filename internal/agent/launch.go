package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/proc"
)

// maxArgument is the most that Linux takes in one argument.
const maxArgument = 128<<10 - 1

// maxPromptArgument leaves room for an option's name in the same argument.
const maxPromptArgument = 127 << 10

// asText replaces the bytes that can stop a CLI from starting. No argument can hold a NUL, and some CLIs refuse invalid UTF-8.
func asText(prompt string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(prompt, "\uFFFD"), "\x00", "\u2400")
}

// launch is a turn made ready to start.
type launch struct {
	spec    proc.Spec
	session string // known before the CLI has said anything
	// scratch, the folder of the turn's files, and usageFile are names in scratchParent. They are "" if no file was needed.
	scratchParent      confined.Dir
	scratch, usageFile string
}

func (d *Definition) prepare(turn Turn, env, extraArgs []string) (launch, error) {
	l := launch{spec: proc.Spec{Dir: turn.Dir, Tag: turn.Tag, Interrupt: d.StopWithSigint}}
	v := values{"git_dir": turn.GitDirs, "extra_args": extraArgs}
	if err := v.setShared(turn.Dir, turn.Model, turn.Session); err != nil {
		return l, err
	}
	if l.session, _, _ = strings.Cut(turn.Session, dirMark); l.session == "" && d.uses("new_session") {
		l.session = newUUID()
		v.set("new_session", l.session)
	}
	if turn.MaxUSD > 0 {
		v.set("max_usd", strconv.FormatFloat(turn.MaxUSD, 'f', -1, 64))
	}
	v.set("bloom", Bloom())
	if len(turn.MCP) > 0 {
		v.setMCP(turn.MCP, env)
	}
	if !d.ExitIsDone {
		turn.Prompt = asText(turn.Prompt)
	}
	tooLarge := d.uses("prompt") && len(turn.Prompt) > maxPromptArgument
	if tooLarge && d.ExitIsDone {
		return l, fmt.Errorf("the script is %d KB, and {{prompt}} holds at most %d KB: use {{prompt_file}} or standard input", len(turn.Prompt)>>10, maxPromptArgument>>10)
	}
	if err := l.writeFiles(d, turn, v, tooLarge); err != nil {
		return l, err
	}
	switch {
	case tooLarge:
		v.set("prompt", "Your instructions are in the file "+v["prompt_file"][0]+". Read all of it, and follow them.")
	case d.uses("prompt"):
		v["prompt"] = []string{turn.Prompt}
	case !d.uses("prompt_file"):
		l.spec.Stdin = strings.NewReader(turn.Prompt)
	}
	v["permissions"] = v.expand(d.permissions().Args)
	l.spec.Argv = v.expand(d.Command)
	l.spec.Argv[0] = d.Executable()
	l.spec.Env = env
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		// A file of ours must not displace one that the user named.
		ours := len(placeholdersIn(d.Env[name])) > 0
		if !ours || !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			l.spec.Env = append(l.spec.Env, v.expandGroup(argGroup{name + "=" + d.Env[name]})...)
		}
	}
	return l, nil
}

func (l *launch) writeFiles(d *Definition, turn Turn, v values, withPrompt bool) error {
	files := map[string]string{}
	if withPrompt || d.uses("prompt_file") {
		files["prompt_file"] = turn.Prompt
	}
	if d.uses("mcp_file") && len(turn.MCP) > 0 {
		files["mcp_file"] = strings.Join(v.expandGroup(argGroup{d.MCPFile}), "")
	}
	if d.uses("usage_file") {
		files["usage_file"] = ""
	}
	if len(files) == 0 {
		return nil
	}
	parent := turn.ScratchDir
	if parent == "" {
		parent = os.TempDir()
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	l.scratchParent, l.scratch = confined.Dir(parent), "turn-"+rand.Text()
	if err := l.scratchParent.Do(func(root *os.Root) error { return root.Mkdir(l.scratch, 0o700) }); err != nil {
		return err
	}
	names := map[string]string{"prompt_file": "instructions", "mcp_file": "mcp.json", "usage_file": "usage.json"}
	for placeholder, content := range files {
		name := filepath.Join(l.scratch, names[placeholder])
		if err := l.scratchParent.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
		v.set(placeholder, filepath.Join(parent, name))
		if placeholder == "usage_file" {
			l.usageFile = name
		}
	}
	return nil
}

func (l *launch) removeFiles() {
	if l.scratch != "" {
		_ = l.scratchParent.RemoveAll(l.scratch) // What is left is in a temporary folder, or goes with the task's HOME.
	}
}

// setShared sets what both a turn and an interactive command can use.
func (v values) setShared(dir, model, session string) error {
	if strings.HasPrefix(model, "-") {
		return fmt.Errorf("%q is not the name of a model", model)
	}
	dir, err := filepath.Abs(dir)
	session, _, _ = strings.Cut(session, dirMark)
	v.set("dir", dir)
	v.set("model", model)
	v.set("session", session)
	return err
}

// setMCP describes the server in JSON. It names Bloom's variables because some
// CLIs start their servers with a bare environment.
func (v values) setMCP(argv, env []string) {
	passed := map[string]string{}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BLOOM_") {
			passed[name] = value
		}
	}
	v["if_mcp"] = []string{""}
	v.set("mcp_command", asJSON(argv[0]))
	v.set("mcp_args", asJSON(argv[1:]))
	v.set("mcp_argv", asJSON(argv))
	v.set("mcp_env", asJSON(passed))
	v.set("mcp_env_names", asJSON(append([]string{}, slices.Sorted(maps.Keys(passed))...)))
}

func asJSON[T string | []string | map[string]string](value T) string {
	data, _ := json.Marshal(value) // these types always encode
	return string(data)
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// dirMark separates the CLI's session id from a digest of the directory it is tied to.
const dirMark = "@dir-"

func (d *Definition) sessionSuffix(dir string) string {
	if !d.SessionTiedToDir {
		return ""
	}
	dir, _ = filepath.Abs(dir)
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s%x", dirMark, sum[:4])
}

// resumable says why a session cannot be continued in dir, if that is known without trying.
func (d *Definition) resumable(session, dir string) error {
	id, _, tied := strings.Cut(session, dirMark)
	if !d.CanResume() {
		return fmt.Errorf("%s cannot resume a conversation", d.Name)
	}
	if ok, _ := regexp.MatchString(d.SessionPattern, id); !ok || id == "" || id[0] == '-' {
		return fmt.Errorf("%q is not a session of %s", id, d.Name)
	}
	if tied && session != id+d.sessionSuffix(dir) {
		return fmt.Errorf("%s cannot resume a conversation that began in another directory", d.Name)
	}
	return nil
}

// Conversation describes a conversation to hold in the user's terminal.
type Conversation struct {
	Dir   string
	Model string
	// Prompt is the first message, and may be empty.
	Prompt string
	// Session, from a Result, continues that conversation.
	Session string
}

// InteractiveArgv returns the command that holds the conversation in a
// terminal, to be run in c.Dir. The CLI asks for approvals as it usually does.
func (d *Definition) InteractiveArgv(c Conversation) ([]string, error) {
	if len(d.Interactive) == 0 {
		return nil, fmt.Errorf("%s has no interactive mode", d.Name)
	}
	if c.Session != "" {
		if !slices.Contains(d.Interactive.placeholders(), "session") {
			return nil, fmt.Errorf("%s cannot resume a conversation", d.Name)
		}
		if err := d.resumable(c.Session, c.Dir); err != nil {
			return nil, err
		}
	}
	v := values{}
	if err := v.setShared(c.Dir, c.Model, c.Session); err != nil {
		return nil, err
	}
	v.set("prompt", asText(c.Prompt))
	argv := v.expand(d.Interactive)
	if slices.ContainsFunc(argv, func(word string) bool { return len(word) > maxArgument }) {
		return nil, fmt.Errorf("the prompt is %d KB, and an interactive agent takes at most 128 KB", len(c.Prompt)>>10)
	}
	if d.Program != "" && argv[0] == d.Command[0][0] {
		argv[0] = d.Program
	}
	return argv, nil
}
