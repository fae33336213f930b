package guard

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Refusal is a path that a command has complained of, and that only the guard keeps from it.
type Refusal struct {
	Path string
	// Key is the key of the guard's setting that would allow it, read or write, and Grant is the path to list there.
	Key, Grant string
}

func (r *Refusal) Error() string {
	grant := shortened(r.Grant)
	if strings.ContainsAny(grant, `,[]{}#:'" `) {
		grant = strconv.Quote(grant)
	}
	text := fmt.Sprintf("the guard refused to %s %s; to allow that, put `guard: {%[1]s: [%[3]s]}` in the plan's defaults", r.Key, shortened(r.Path), grant)
	if grant == "~/.ssh" {
		text += ", which gives agents all your SSH keys and your SSH agent"
	}
	return text
}

func shortened(path string) string {
	if rest, inHome := strings.CutPrefix(path, resolved(Expand("~"))+"/"); inHome {
		return "~/" + rest
	}
	return path
}

var (
	denials = [][]byte{[]byte("ermission denied"), []byte("peration not permitted"), []byte("EACCES"), []byte("AccessDenied")}
	// quotedPath and barePath find the paths in a line that may lead out of the work tree. scriptLine is how a shell says where it was.
	quotedPath = regexp.MustCompile("['\"`‘]((?:\\.\\.)?/[^'\"`’]+)['\"`’]")
	barePath   = regexp.MustCompile(`(?:^|[\s=(])((?:\.\.)?/[^\s:,()]+)`)
	scriptLine = regexp.MustCompile(`/\S+: (line )?\d+:`)
)

// maxLine is how much of a line is searched for a refusal.
const maxLine = 4096

// Watcher reads a command's output, and remembers the last refusal in it. It is safe for concurrent use.
type Watcher struct {
	access access
	dir    string
	mu     sync.Mutex
	line   []byte
	last   *Refusal
}

// Watch returns a watcher for the output of one of the guard's commands, which runs in dir.
func (g *Guard) Watch(dir string) *Watcher { return &Watcher{access: g.access, dir: dir} }

func (w *Watcher) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part[:min(len(part), maxLine-len(w.line))]...)
		if part[len(part)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

// Refusal returns the last refusal, or nil.
func (w *Watcher) Refusal() *Refusal {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endLine()
	return w.last
}

func (w *Watcher) endLine() {
	line := w.line
	w.line = w.line[:0]
	if !slices.ContainsFunc(denials, func(denial []byte) bool { return bytes.Contains(line, denial) }) {
		return
	}
	text := scriptLine.ReplaceAllString(string(line), "")
	for _, pattern := range []*regexp.Regexp{quotedPath, barePath} {
		if found := pattern.FindAllStringSubmatch(text, -1); found != nil {
			path := found[len(found)-1][1]
			if !filepath.IsAbs(path) {
				path = filepath.Join(w.dir, path)
			}
			if refusal := w.access.refusalOf(resolved(filepath.Clean(path))); refusal != nil {
				w.last = refusal
			}
			return
		}
	}
}

// refusalOf returns nil unless the user could reach a path that the guard keeps closed.
func (a access) refusalOf(path string) *Refusal {
	if !a.mayRead(path) && unix.Access(path, unix.R_OK) == nil {
		grant := path
		if i := slices.IndexFunc(a.hidden, func(dir string) bool { return within(dir, path) }); slices.Contains(existing(credentials), a.hidden[i]) {
			grant = a.hidden[i]
		}
		return &Refusal{Path: path, Key: "read", Grant: grant}
	}
	there, grant := path, path
	for ; there != "/"; there, grant = filepath.Dir(there), there {
		if _, err := os.Stat(there); err == nil {
			break
		}
	}
	if a.mayWrite(path) || unix.Access(there, unix.W_OK) != nil {
		return nil
	}
	// A file is usually made or replaced through its folder. HOME itself is never the answer.
	if info, err := os.Stat(grant); (err != nil || !info.IsDir()) && !within(filepath.Dir(grant), resolved(Expand("~"))) {
		grant = filepath.Dir(grant)
	}
	return &Refusal{Path: path, Key: "write", Grant: grant}
}
