package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const libraryUser = `package main

import (
	"context"
	"fmt"

	"github.com/bloom/action/orchestrator"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	ctx := context.Background()
	plan := must(orchestrator.Open(ctx, orchestrator.Options{}))
	defer plan.Close()
	fmt.Println(must(plan.Run(ctx)).Summary())
	for _, question := range must(plan.Questions(ctx)) {
		check(plan.Answer(ctx, question.ID, "yes"))
	}
	for _, task := range must(plan.Tasks(ctx)) {
		fmt.Println(task.ID, task.Status, task.Reason)
		if task.Status == "blocked" {
			check(plan.Reset(ctx, task.ID))
		}
	}
	fmt.Println(must(plan.Run(ctx)).Summary())
}
`

func TestAnotherModuleListsAnswersResetsAndRuns(t *testing.T) {
	s := newSite(t, "defaults: {agent: scripted, max_attempts: 1}\ntasks: [{id: gate, checkpoint: true}, {id: flaky}]", "[ $N = 2 ]; touch done")
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, content := range map[string]string{"main.go": libraryUser, "go.mod": "module example.test/user\ngo 1.26\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if out, code := s.shell(dir, os.Environ(), fmt.Sprintf("go work init . %q; go build -buildvcs=false -o %q", root, s.out+"/user")); code != 0 {
		t.Fatal(out)
	}

	// Agents report through the bloom binary. Without it no attempt is spent.
	s.sh("PATH="+s.path[1]+" $OUT/user; ls $OUT", "1 of 2 tasks done, 1 failed", "!flaky.1")
	s.sh("bloom reset gate; $OUT/user", "^0 of 2 tasks done, 1 failed, 1 waiting$", "^flaky blocked ", "^2 of 2 tasks done$")
}
