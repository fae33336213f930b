package importer

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/bloom/action/internal/files/plan"
)

func samples(t testing.TB, save func([]byte) []byte) (files fstest.MapFS, wanted map[string]string) {
	archive, err := txtar.ParseFile("testdata/lists.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, wanted = fstest.MapFS{}, map[string]string{}
	for _, file := range archive.Files {
		if folder, ok := strings.CutPrefix(file.Name, "want/"); ok {
			wanted[folder] = string(file.Data)
		} else {
			files[file.Name] = &fstest.MapFile{Data: save(file.Data)}
		}
	}
	return files, wanted
}

func describe(p *Plan) string {
	lines := []string{p.Format}
	for _, t := range p.Tasks {
		var steps []string
		for _, s := range t.Steps {
			steps = append(steps, strings.TrimSuffix(s.ID+"="+string(s.Status), "="))
		}
		lines = append(lines, fmt.Sprintf("%s %s %v <%s>", t.ID, t.Status, steps, strings.Join(t.DependsOn, " ")))
	}
	return strings.Join(append(lines, p.LeftOut...), "\n") + "\n"
}

// checkValid returns the plan's file, which must have no problem.
func checkValid(t *testing.T, p *Plan) string {
	t.Helper()
	var file bytes.Buffer
	if err := p.WriteYAML(&file); err != nil {
		t.Fatal(err)
	}
	if problems := plan.Parse("tasks.yaml", file.Bytes()).Problems(); len(problems) > 0 {
		t.Fatalf("%v in\n%s", problems, &file)
	}
	return file.String()
}

func TestEveryFormatHoweverItIsSaved(t *testing.T) {
	clean, wanted := samples(t, bytes.Clone)
	windows, _ := samples(t, func(data []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...)
	})
	for folder, want := range wanted {
		imported, err := Import(clean, folder)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(imported); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", folder, got, want)
		}
		again, err := Import(windows, folder)
		if err != nil || checkValid(t, again) != checkValid(t, imported) {
			t.Errorf("%s reads differently when saved on Windows: %v", folder, err)
		}
	}
}

func FuzzImportGivesAValidPlan(f *testing.F) {
	files, _ := samples(f, bytes.Clone)
	names := []string{"tasks.md", ".kiro/tasks.md", "tasks.json", "issues.jsonl", "backlog/tasks/a - b.md"}
	for _, file := range files {
		for i := range names {
			f.Add(uint8(i), file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		name := names[int(kind)%len(names)]
		if imported, err := Import(fstest.MapFS{name: {Data: data}}, path.Dir(name)); err == nil {
			checkValid(t, imported)
		}
	})
}
