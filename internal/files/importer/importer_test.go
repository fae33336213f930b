package importer

import (
	"bytes"
	"fmt"
	"path"
	"runtime"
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
	names := []string{"tasks.md", ".kiro/tasks.md", "tasks.json", "prd.json", "issues.jsonl", "backlog/tasks/a - b.md"}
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

func TestAHeadingKeepsItsTextAsWritten(t *testing.T) {
	body := "1. First\n2. Second\n\n```go\nfunc main() {}\n```"
	imported, err := Import(fstest.MapFS{"plan.md": {Data: []byte("## Task 1: One\n" + body + "\n## Task 2: Two\n")}}, "plan.md")
	if err != nil {
		t.Fatal(err)
	}
	if got := imported.Tasks[0].Instructions; !strings.Contains(got, body) || strings.Contains(got, "Two") {
		t.Errorf("the instructions are:\n%s", got)
	}
	if got, want := imported.Summary(), "Read 2 items from Markdown, and made 2 tasks: 2 to do, 0 blocked, 0 done"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func repeated(n int, line func(i int) string) []byte {
	var text bytes.Buffer
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.Bytes()
}

func childOf(id, parent string) string {
	return fmt.Sprintf(`{"id":%q,"dependencies":[{"depends_on_id":%q,"type":"parent-child"}]}`, id, parent)
}

func TestAListOverALimitIsRefused(t *testing.T) {
	for _, test := range []struct {
		name, want string
		data       []byte
	}{
		{"large.md", "larger than 16 MiB", make([]byte, maxBytes+1)},
		{"long.md", "more than 200000 lines", bytes.Repeat([]byte("\n"), maxLines+1)},
		{"deep.md", "deep.md:2: this line is nested more than 50 deep", []byte("# Deep\n" + strings.Repeat("> - ", 30))},
		{"many.json", "more than 100000 items", []byte(`{"tasks":[{}` + strings.Repeat(",{}", 2*maxItems) + "]}")},
		{"deep.jsonl", "nested more than 50 deep", repeated(60, func(i int) string { return childOf(fmt.Sprint(i), fmt.Sprint(i+1)) })},
		{"dense.jsonl", "more than 1000000 dependencies", append(
			[]byte(`{"id":"a","issue_type":"epic"}`+"\n"+`{"id":"b","issue_type":"epic","dependencies":[{"depends_on_id":"a","type":"blocks"}]}`+"\n"),
			repeated(3000, func(i int) string { return childOf(fmt.Sprint(i), "ab"[i%2:][:1]) })...)},
	} {
		if _, err := Import(fstest.MapFS{test.name: {Data: test.data}}, test.name); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

// Allocations stand in for time here, since they do not depend on how busy the machine is.
func TestCostGrowsWithTheList(t *testing.T) {
	for name, list := range map[string]func(n int) []byte{
		"alike.md":    func(n int) []byte { return repeated(n, func(int) string { return "- [ ] T001 Same" }) },
		"prose.md":    func(n int) []byte { return repeated(n, func(int) string { return "Some words.\n\n- [ ] Same\n" }) },
		"headings.md": func(n int) []byte { return repeated(n, func(int) string { return "## Task 1: Same" }) },
		"tasks.json": func(n int) []byte {
			return fmt.Appendf(nil, `{"tasks":[{"id":1,"subtasks":[%s{}]}]}`, repeated(n, func(i int) string { return fmt.Sprintf(`{"id":%d,"dependencies":[%d]},`, i, n-1) }))
		},
	} {
		allocated := func(n int) uint64 {
			files := fstest.MapFS{name: {Data: list(n)}}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := Import(files, name); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(500), allocated(5000); large > 20*small {
			t.Errorf("%s: ten times the items take %d times the memory", name, large/small)
		}
	}
}

func TestALongPlanIsWrittenWhole(t *testing.T) {
	const n = 2*tasksPerWrite + 1
	list := append([]byte("# Long\n"), repeated(n, func(int) string { return "## Task 1: Same" })...)
	imported, err := Import(fstest.MapFS{"plan.md": {Data: list}}, "plan.md")
	if err != nil {
		t.Fatal(err)
	}
	if got := plan.Parse("tasks.yaml", []byte(checkValid(t, imported))).Tasks; len(got) != n {
		t.Errorf("the file has %d tasks, want %d", len(got), n)
	}
}
