package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/bloom/action/internal/system/confined"
	"github.com/bloom/action/internal/testkit/scratch"
)

func TestOnlyARenewalComesOutOfTheSandbox(t *testing.T) {
	const before = `{"a.b": {"accessToken": "1", "expiresAt": 1, "url": "u"}, "KEY": "k"}`
	for name, c := range map[string]struct{ users, after, want string }{
		"a renewal": {before, `{"a.b": {"accessToken": "2", "expiresAt": 2, "url": "other", "new_token": "n"}, "KEY": "other", "hook": "h"}`,
			`{"a.b": {"accessToken": "2", "expiresAt": 2, "url": "u"}, "KEY": "k"}`},
		"a login that the CLI has wiped": {before, `{"a.b": {"accessToken": "", "expiresAt": 0}}`, before},
		"a value of another kind":        {before, `{"a.b": {"accessToken": {"command": "c"}}}`, before},
		"the user has signed in again":   {`{"a.b": {"accessToken": "9", "expiresAt": 1}}`, `{"a.b": {"accessToken": "2", "expiresAt": 2}}`, `{"a.b": {"accessToken": "9", "expiresAt": 1}}`},
	} {
		if got := withRenewal(c.users, before, c.after); got != c.want {
			t.Errorf("%s: the user's login becomes %s", name, got)
		}
	}
}

func TestOfTwoSandboxesThatRenewAtOnceOneGetsTheOthersLogin(t *testing.T) {
	token := func(n int) []byte { return fmt.Appendf(nil, `{"refresh_token": "r%d"}`, n) }
	source := filepath.Join(t.TempDir(), "login.json")
	scratch.Must(t, os.WriteFile(source, token(1), 0o600))
	start := func() *login {
		l := &login{home: confined.Dir(t.TempDir()), hide: func(text string) string { return text }}
		_, err := l.add("login.json", source)
		scratch.Must(t, err)
		go l.watch(t.Context())
		return l
	}
	first, second := start(), start()
	connection, err := first.admit(t.Context(), t.Context())
	scratch.Must(t, err)
	refused := make(chan error)
	go func() {
		_, err := second.admit(context.Background(), t.Context())
		refused <- err
	}()
	scratch.Must(t, first.home.WriteFile("login.json", token(2), 0o600))
	<-connection.Done()

	if err := <-refused; !errors.Is(err, errRenewedElsewhere) {
		t.Fatalf("the second could spend the old token: %v", err)
	}
	users, _ := os.ReadFile(source)
	if copied := second.readCopy(second.files[0]); copied != string(token(2)) || string(users) != copied {
		t.Errorf("the second has %s, and the user %s", copied, users)
	}
	for l, want := range map[*login]bool{first: false, second: true} {
		if replaced, err := l.finish(); replaced != want || err != nil || l.readCopy(l.files[0]) != "" {
			t.Errorf("replaced: %v, want %v; %v", replaced, want, err)
		}
	}
}
