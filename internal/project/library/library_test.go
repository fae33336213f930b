package library_test

import (
	"errors"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/project/library"
	"github.com/bloom/action/prompts"
)

func TestARepositorysFileReplacesABuiltInPromptOnlyIfItDiffers(t *testing.T) {
	id := prompts.StaticNames()[0]
	builtIn, _ := prompts.Static(id)
	for content, want := range map[string]library.Source{builtIn: library.BuiltIn, builtIn + "More.\n": library.Repository} {
		l := library.BuiltIns()
		l.Files = fstest.MapFS{dynprompt.DeployDir + "/" + id + dynprompt.Extension: {Data: []byte(content)}}
		if prompt, err := l.Find(id, 0); err != nil || prompt.Source != want || prompt.Content != content {
			t.Errorf("the source is %s (%v), want %s", prompt.Source, err, want)
		}
		if _, err := l.Find(id, 1); !errors.Is(err, dynprompt.ErrNotFound) {
			t.Errorf("a version of a static prompt gives %v", err)
		}
	}
}

func TestAFileWithMistakesIsListedButCannotBeUsed(t *testing.T) {
	l := library.BuiltIns()
	l.Files = fstest.MapFS{dynprompt.DeployDir + "/broken" + dynprompt.Extension: {Data: []byte("---\nscope: [\n---\nText\n")}}
	if !slices.ContainsFunc(l.Static(), func(e library.Entry) bool { return e.ID == "broken" }) {
		t.Error("it is not listed")
	}
	if found, err := l.ForTask(dynprompt.Task{}, "broken"); err == nil || errors.Is(err, dynprompt.ErrNotFound) {
		t.Errorf("a task that names it gets %d prompts (%v)", len(found), err)
	}
}
