package plan

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"gopkg.in/yaml.v3"
)

func compile(t *testing.T, text string) *Plan {
	t.Helper()
	p, err := Parse("tasks.yaml", []byte(text)).Compile()
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return p
}

func needs(p *Plan) string {
	var edges []string
	for i := range p.Len() {
		for need := range p.Needs(i) {
			edges = append(edges, p.TaskID(i)+">"+p.TaskID(need))
		}
	}
	return strings.Join(edges, " ")
}

func TestImpliedDependencies(t *testing.T) {
	for name, c := range map[string][2]string{
		"a parent runs after its subtasks, which inherit its dependencies": {
			"[{id: a}, {id: p, depends_on: [a], subtasks: [{id: s}]}]", "p>a p>s s>a"},
		"except after a subtask that waits for it": {
			"[{id: p, subtasks: [{id: s}, {id: later, depends_on: [p]}]}]", "p>s later>p"},
		"a validator holds the dependents, but not itself or what it needs": {
			"[{id: a, validation_task_id: v}, {id: b, depends_on: [a]}, {id: t, depends_on: [a]}, {id: v, depends_on: [a, t]}]", "b>a b>v t>a v>a v>t"},
	} {
		if got := needs(compile(t, "tasks: "+c[0])); got != c[1] {
			t.Errorf("%s: got %s, want %s", name, got, c[1])
		}
	}
}

func TestLimitsAreRefusedWithTheirCause(t *testing.T) {
	bomb := "a0: &a0 [{id: x}]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [{id: x, subtasks: *a%d}, {id: y, subtasks: *a%[3]d}]\n", i, i, i-1)
	}
	for want, text := range map[string]string{
		"alias":                   bomb + "tasks: *a29",
		"nested more than 50":     "tasks: " + strings.Repeat("[{id: x, subtasks: ", 60) + "[]" + strings.Repeat("}]", 60),
		"an id is at most":        "tasks: [{id: " + strings.Repeat("x", MaxIDLength+1) + "}]",
		"larger than the limit":   strings.Repeat("#", 64<<20+1),
		"there is no \"tasks\"":   "title: nothing",
		"dependency cycle: a -> ": "tasks: [{id: a, depends_on: [a]}]",
	} {
		if _, err := Parse("tasks.yaml", []byte(text)).Compile(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %.300v", want, err)
		}
	}
}

var awkward = []string{"no", "1.10", "007", "null", "~", "a: b", "# x", "é漢", "-", "{x}", "yes", "0x1F", "a\nb", "*x", "'", "2001-01-01"}

func randomTasks(random *rand.Rand) []Task {
	tasks := make([]Task, 1+random.IntN(8))
	for i, n := range random.Perm(len(awkward))[:len(tasks)] {
		tasks[i] = Task{ID: awkward[n], Title: awkward[random.IntN(len(awkward))], Instructions: awkward[random.IntN(len(awkward))], DependsOn: []string{}}
		for _, other := range tasks[:i] {
			if random.IntN(3) == 0 {
				tasks[i].DependsOn = append(tasks[i].DependsOn, other.ID)
			}
		}
	}
	return tasks
}

func encodings(text string) map[string][]byte {
	wide := func(order binary.AppendByteOrder) (data []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
	return map[string][]byte{
		"UTF-8": []byte(text), "BOM": []byte("\ufeff" + text), "CRLF": []byte(strings.ReplaceAll(text, "\n", "\r\n")),
		"UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
	}
}

func TestOnlyAStoredPlanMayBeUTF16WithoutAMark(t *testing.T) {
	for _, name := range []string{"UTF-16LE", "UTF-16BE"} {
		unmarked := encodings("tasks: [{id: a}]\n")[name][2:]
		if _, err := CompileAdopted("tasks.yaml", unmarked, Additions{}); err != nil {
			t.Errorf("%s, stored: %v", name, err)
		}
		if Parse("tasks.yaml", unmarked).Problems().Err() == nil {
			t.Errorf("%s: the encoding of a file was guessed", name)
		}
	}
}

func TestAnyPlanReadsBackInAnyEncoding(t *testing.T) {
	for seed := range uint64(200) {
		tasks := randomTasks(rand.New(rand.NewPCG(seed, 0)))
		text, err := yaml.Marshal(map[string][]Task{"tasks": tasks})
		if err != nil {
			t.Fatal(err)
		}
		for name, data := range encodings(string(text)) {
			p, err := Parse("tasks.yaml", data).Compile()
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, name, err)
			}
			for i, want := range tasks {
				if at, found := p.Find(want.ID); !found || at != i || !reflect.DeepEqual(*p.Task(i), want) {
					t.Fatalf("seed %d, %s: got %+v, want %+v", seed, name, *p.Task(i), want)
				}
			}
		}
	}
}

func TestCyclesAreFoundExactlyWhenThereAreSome(t *testing.T) {
	for seed := range uint64(500) {
		random, text := rand.New(rand.NewPCG(seed, 0)), "tasks:\n"
		const n = 6
		var reaches [n][n]bool
		for i := range n {
			text += fmt.Sprintf("- id: t%d\n  depends_on:\n", i)
			for j := range n {
				if reaches[i][j] = random.IntN(8) == 0; reaches[i][j] {
					text += fmt.Sprintf("  - t%d\n", j)
				}
			}
		}
		cyclic := false
		for via := range n {
			for i := range n {
				for j := range n {
					reaches[i][j] = reaches[i][j] || reaches[i][via] && reaches[via][j]
				}
				cyclic = cyclic || reaches[i][i]
			}
		}
		if _, err := Parse("tasks.yaml", []byte(text)).Compile(); (err != nil) != cyclic {
			t.Fatalf("seed %d: cyclic is %v, and the error %v", seed, cyclic, err)
		}
	}
}

func TestADamagedPackIsRefused(t *testing.T) {
	packed := compile(t, "tasks: [{id: a}, {id: b, depends_on: a}]").Packed()
	for i := range packed {
		flipped := slices.Clone(packed)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, packed[:i]} {
			if _, err := Unpack(damaged); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("defaults: {agent: shell}\ntasks:\n  - &a {id: a, steps: [{instruction: x}], validation_task_id: c}\n  - <<: *a\n    id: b\n    subtasks: [{id: c, depends_on: a}]\n")
	f.Add("budget: {usd: $5, time: 2 hours}\ntasks:\n<<<<<<< x\n\t- id: 1.10\n=======\n>>>>>>> y\n")
	f.Fuzz(func(t *testing.T, text string) {
		document := Parse("tasks.yaml", []byte(text))
		for _, problem := range document.Problems() {
			if problem.Line < 1 || problem.Message == "" {
				t.Fatalf("a problem with no line or cause: %+v", problem)
			}
		}
		p, err := document.Compile()
		for i := 0; err == nil && i < p.Len(); i++ {
			if at, found := p.Find(p.Task(i).ID); !found || at != i || slices.Contains(slices.Collect(p.Needs(i)), i) {
				t.Fatalf("task %d is not whole: %+v", i, p.Task(i))
			}
		}
	})
}
