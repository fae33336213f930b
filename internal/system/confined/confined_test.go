package confined

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestNothingLeadsOutside(t *testing.T) {
	inside, outside := t.TempDir(), t.TempDir()
	secret := filepath.Join(outside, "secret")
	err := errors.Join(os.WriteFile(secret, []byte("private"), 0o600), syscall.Mkfifo(filepath.Join(inside, "pipe"), 0o600),
		os.Symlink(secret, filepath.Join(inside, "file")), os.Symlink(outside, filepath.Join(inside, "folder")))
	if err != nil {
		t.Fatal(err)
	}
	d := Dir(inside)
	for _, name := range []string{"file", "folder/secret", "pipe", "../" + filepath.Base(outside) + "/secret"} {
		if content, err := d.ReadFile(name); err == nil {
			t.Errorf("%s gave %q", name, content)
		}
	}
	if d.WriteFile("folder/new", nil, 0o600) == nil || d.RemoveAll("folder/secret") == nil || d.Has("folder/secret") {
		t.Error("a link to a folder was followed")
	}
	if err := errors.Join(d.WriteFile("file", []byte("new"), 0o600), d.WriteFile("a/b/c", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	replaced, _ := d.ReadFile("file")
	if kept, _ := os.ReadFile(secret); string(kept) != "private" || string(replaced) != "new" {
		t.Errorf("the file outside has %q, and the one inside %q", kept, replaced)
	}
}
