package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"gopkg.in/yaml.v3"
)

var updating = flag.Bool("update", false, "add what is new to testdata/promised.txt, and rewrite docs/reference.md")

const (
	repositoryRoot = "../.."
	promisesFile   = "testdata/promised.txt"
)

// TestPromisesOnlyGrow holds the product to all that the user docs of an earlier version offered to programs.
func TestPromisesOnlyGrow(t *testing.T) {
	offered := slices.Concat(goAPI(t), commandLine(t), actionInterface(t, "action.yml"), actionInterface(t, "setup/action.yml"), routes(t))
	promised := strings.FieldsFunc(readFile(t, promisesFile), func(r rune) bool { return r == '\n' })
	for _, promise := range promised {
		if !slices.Contains(offered, promise) {
			t.Errorf("this was promised, and has gone or changed: %s", promise)
		}
	}
	if *updating {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		writeFile(t, promisesFile, strings.Join(all, "\n")+"\n")
		return
	}
	for _, offer := range offered {
		if !slices.Contains(promised, offer) {
			t.Errorf("this is new; to promise it for good, run this test with -update: %s", offer)
		}
	}
}

var publicPackages = []string{"compiler", "dynprompt", "gitstate", "hooks", "orchestrator", "prompts", "prs"}

// compileExamples type-checks the examples of docs/go-api.md as one file, which fails if it leaves a public package unused.
func compileExamples(t *testing.T) (*types.Package, *types.Info) {
	imports := []string{"context", "fmt", "log"}
	for _, name := range publicPackages {
		imports = append(imports, module+name)
	}
	source := "package examples\n"
	for _, path := range imports {
		source += fmt.Sprintf("import %q\n", path)
	}
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readFile(t, repositoryRoot+"/docs/go-api.md"), -1) {
		source += block[1]
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "go-api.md", source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	listed, err := exec.Command("go", append([]string{"list", "-export", "-f", "{{.Export}}"}, imports...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := strings.Split(string(listed), "\n")
	config := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(imports, path)])
	})}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	examples, err := config.Check("examples", files, []*ast.File{file}, info)
	if err != nil {
		t.Fatal(err)
	}
	return examples, info
}

// goAPI lists the names of the public packages that the examples use, with their types.
func goAPI(t *testing.T) (lines []string) {
	examples, info := compileExamples(t)
	used := slices.Collect(maps.Values(info.Uses))
	for _, pkg := range examples.Imports() {
		if !strings.HasPrefix(pkg.Path(), module) {
			continue
		}
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if slices.Contains(used, object) {
				lines = append(lines, fmt.Sprintf("go %s.%s %s", pkg.Name(), name, typeOf(object)))
			}
			for _, member := range membersOf(object) {
				if slices.Contains(used, member) {
					lines = append(lines, fmt.Sprintf("go %s.%s.%s %s", pkg.Name(), name, member.Name(), typeOf(member)))
				}
			}
		}
	}
	return lines
}

// membersOf returns the methods and fields of a type.
func membersOf(object types.Object) (members []types.Object) {
	named, ok := object.Type().(*types.Named)
	if !ok || named.Obj() != object {
		return nil
	}
	for method := range named.Methods() {
		members = append(members, method)
	}
	if record, ok := named.Underlying().(*types.Struct); ok {
		for field := range record.Fields() {
			members = append(members, field)
		}
	}
	return members
}

// typeOf gives as much of an object's type as a program can depend on.
func typeOf(object types.Object) string {
	kind := object.Type()
	if _, isType := object.(*types.TypeName); isType {
		kind = kind.Underlying()
	}
	if _, isStruct := kind.(*types.Struct); isStruct { // It may gain fields.
		return "struct"
	}
	// No caller depends on the names of parameters.
	return regexp.MustCompile(`(\(|, )\w+ `).ReplaceAllString(types.TypeString(kind, (*types.Package).Name), "$1")
}

// commandLine lists each command, argument and flag. Hidden ones count, since installed hooks and completions call them.
func commandLine(t *testing.T) (lines []string) {
	for _, node := range commandTree(t) {
		path := node.FullPath()
		required := 0
		for i, argument := range node.Positional {
			if lines = append(lines, fmt.Sprintf("command %s: argument %d", path, i+1)); argument.Required {
				required++
			}
		}
		for _, option := range node.Flags {
			name := "command " + path + ": --" + option.Name
			if lines = append(lines, name); option.Required {
				required++
			}
			if option.Short != 0 {
				lines = append(lines, fmt.Sprintf("%s, as -%c", name, option.Short))
			}
			for _, other := range slices.Concat(option.Aliases, option.Envs) {
				lines = append(lines, name+", as "+other)
			}
			for value := range strings.FieldsFuncSeq(option.Enum, func(r rune) bool { return r == ',' }) {
				lines = append(lines, name+"="+value)
			}
		}
		lines = append(lines, fmt.Sprintf("command %s requires %d", path, required))
	}
	return lines
}

// commandTree returns bloom itself and every command under it, each before its own.
func commandTree(t *testing.T) []*kong.Node {
	grammar, err := (&app{}).parser(commands())
	if err != nil {
		t.Fatal(err)
	}
	var below func(*kong.Node) []*kong.Node
	below = func(node *kong.Node) []*kong.Node {
		nodes := []*kong.Node{node}
		for _, child := range node.Children {
			nodes = append(nodes, below(child)...)
		}
		return nodes
	}
	return below(grammar.Model.Node)
}

func actionInterface(t *testing.T, file string) (lines []string) {
	var action struct {
		Inputs, Outputs map[string]struct{ Required bool }
	}
	if err := yaml.Unmarshal([]byte(readFile(t, repositoryRoot+"/"+file)), &action); err != nil {
		t.Fatal(err)
	}
	for name, input := range action.Inputs {
		if lines = append(lines, file+": input "+name); input.Required {
			t.Errorf("%s requires %s, which older workflows do not give", file, name)
		}
	}
	for name := range action.Outputs {
		lines = append(lines, file+": output "+name)
	}
	return lines
}

func routes(t *testing.T) (lines []string) {
	for _, match := range regexp.MustCompile(`mux\.Handle\w*\("(\w+ /api/[^"]+)"`).FindAllStringSubmatch(readFile(t, repositoryRoot+"/internal/ui/web/web.go"), -1) {
		lines = append(lines, "route "+match[1])
	}
	return lines
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
