package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/system/flock"
)

const (
	// renewalTime is how long a sandbox may keep the others from renewing, after it has connected.
	renewalTime  = 20 * time.Second
	loginPoll    = 200 * time.Millisecond
	largestLogin = 1 << 20
)

var (
	holdsSecret = regexp.MustCompile(`(?i)(token|key)s?"\s*:\s*("[^"]|\{\s*")`)
	// renewable matches the names of the values that a renewal changes.
	renewable = regexp.MustCompile(`(?i)token$|^access$|refresh$|expir`)

	errRenewedElsewhere = errors.New("the login has just been renewed elsewhere; read it again")
)

// login keeps the copies of a login in a sandbox's HOME in step with the user's own files, for one turn.
//
// A refresh token works once. So a renewal inside is saved outside at once, only one sandbox at a time may reach a host
// that renews, and a sandbox whose copy is out of date gets the new login in place of its connection.
type login struct {
	home         confined.Dir
	renewalHosts []string
	// hide takes the keys out of a file that goes in.
	hide func(string) string

	mu    sync.Mutex
	files []*loginFile
	// renewal is set while this sandbox has the lock.
	renewal *renewal
	// replaced says that somebody else has changed the login during the turn.
	replaced bool
}

type loginFile struct {
	// name is the copy's in HOME, and source the path of the user's file.
	name, source string
	// outside and inside are their contents, as of when the two last agreed.
	outside, inside string
}

type renewal struct {
	ctx   context.Context //nolint:containedctx // It is the lock's lifetime, not a call's.
	end   context.CancelFunc
	timer *time.Timer
}

// add copies a file in, if the user has it, and returns its content.
func (l *login) add(name, source string) (string, error) {
	source, err := filepath.EvalSymlinks(source)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	file := &loginFile{name: name, source: source}
	l.files = append(l.files, file)
	_, err = l.copyIn(file)
	return file.outside, err
}

// copyIn brings a copy up to date, and reports whether it was not.
func (l *login) copyIn(file *loginFile) (bool, error) {
	content, err := os.ReadFile(file.source)
	if err != nil || string(content) == file.outside {
		return false, err
	}
	file.outside, file.inside = string(content), l.hide(string(content))
	return true, l.home.WriteFile(file.name, []byte(file.inside), 0o600)
}

// watch saves renewals as they happen, until ctx ends.
func (l *login) watch(ctx context.Context) {
	for len(l.files) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(loginPoll):
			l.mu.Lock()
			_ = l.save() // The end of the turn tries again, and reports it.
			l.mu.Unlock()
		}
	}
}

// save writes to the user's files what the CLI has renewed in the copies.
func (l *login) save() error {
	for _, file := range l.files {
		inside := l.readCopy(file)
		if inside == file.inside || !gjson.Valid(inside) { // The CLI may be in the middle of writing it.
			continue
		}
		outside, err := os.ReadFile(file.source)
		if err != nil {
			continue // The user has signed out.
		}
		renewed := withRenewal(string(outside), file.inside, inside)
		if renewed != string(outside) {
			if err := confined.Dir(filepath.Dir(file.source)).WriteFile(filepath.Base(file.source), []byte(renewed), 0o600); err != nil {
				return err
			}
			if file.outside == string(outside) {
				file.outside = renewed
			}
			if l.renewal != nil {
				l.renewal.end()
			}
		}
		file.inside = inside
	}
	return nil
}

func (l *login) readCopy(file *loginFile) string {
	copied, err := l.home.Open(file.name)
	if err != nil {
		return ""
	}
	defer copied.Close()
	content, _ := io.ReadAll(io.LimitReader(copied, largestLogin)) // A part of the file is not valid JSON.
	return string(content)
}

// withRenewal applies to the user's login the change from before to after. The agent can write its copy, so only tokens and their
// dates are taken, and only in place of such values. If any of them has changed outside too, the user's login stays as it is.
func withRenewal(users, before, after string) string {
	renewed, conflict := users, false
	var walk func(prefix string, object gjson.Result)
	walk = func(prefix string, object gjson.Result) {
		for name, old := range object.Map() {
			path := prefix + gjson.Escape(name)
			now := gjson.Get(after, path)
			switch {
			case old.IsObject():
				walk(path+".", old)
			case renewable.MatchString(name) && now.Type == old.Type && now.Type != gjson.JSON && now.String() != old.String() && now.String() != "" && now.Raw != "0":
				conflict = conflict || gjson.Get(users, path).String() != old.String()
				renewed, _ = sjson.SetRaw(renewed, path, now.Raw) // The path is one that the document has.
			}
		}
	}
	walk("", gjson.Parse(before))
	if conflict {
		return users
	}
	return renewed
}

// admit decides on a connection to a host that renews. The context that it returns ends when the connection must.
func (l *login) admit(ctx, turn context.Context) (context.Context, error) {
	if len(l.files) == 0 {
		return turn, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewal != nil && l.renewal.ctx.Err() == nil {
		l.renewal.timer.Reset(renewalTime)
		return l.renewal.ctx, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*renewalTime)
	defer cancel()
	lock, err := flock.Acquire(ctx, l.files[0].source+".bloom-lock")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(l.save(), l.catchUp()); err != nil {
		lock.Release()
		return nil, err
	}
	held, end := context.WithCancel(turn)
	l.renewal = &renewal{held, end, time.AfterFunc(renewalTime, end)}
	context.AfterFunc(held, lock.Release)
	return held, nil
}

// catchUp replaces the copies that are out of date, and returns an error if there are any.
func (l *login) catchUp() (err error) {
	for _, file := range l.files {
		changed, copyErr := l.copyIn(file)
		if err = errors.Join(err, copyErr); changed {
			l.replaced, err = true, errRenewedElsewhere
		}
	}
	return err
}

// finish saves a last renewal, and reports whether somebody else has changed the login during the turn.
func (l *login) finish() (replaced bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.save(); err != nil {
		return false, err
	}
	for _, file := range l.files {
		content, err := os.ReadFile(file.source)
		l.replaced = l.replaced || err == nil && string(content) != file.outside
		_ = l.home.RemoveAll(file.name) // The next turn replaces what is left, and `bloom gc` removes it.
	}
	return l.replaced, nil
}
