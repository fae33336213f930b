package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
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

// TestPromisesOnlyGrow holds the product to all that an earlier version offered to programs.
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

// goAPI lists what is exported by each package that another module can import.
func goAPI(t *testing.T) (lines []string) {
	sources, _ := filepath.Glob(repositoryRoot + "/*/*.go")
	for _, source := range slices.DeleteFunc(sources, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			for _, line := range exportsOf(declaration) {
				lines = append(lines, "go "+file.Name.Name+": "+line)
			}
		}
	}
	return lines
}

func exportsOf(declaration ast.Decl) (lines []string) {
	if function, ok := declaration.(*ast.FuncDecl); ok {
		receiver := strings.Join(typesOf(function.Recv), "")
		if !function.Name.IsExported() || receiver != "" && !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return nil
		}
		return []string{"func " + strings.TrimPrefix(receiver+"."+function.Name.Name, ".") + signature(function.Type)}
	}
	group := declaration.(*ast.GenDecl)
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Name.IsExported() {
				lines = append(lines, describeType(spec.Name.Name, spec.Type)...)
			}
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				line := group.Tok.String() + " " + name.Name
				// The constants of a named type are also words of the JSON. Other values, such as limits, may change.
				if spec.Type != nil && group.Tok == token.CONST {
					line += " " + types.ExprString(spec.Type) + " = " + types.ExprString(spec.Values[i])
				}
				if name.IsExported() {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

func describeType(name string, definition ast.Expr) []string {
	switch definition := definition.(type) {
	case *ast.StructType:
		return append(membersOf(name, definition.Fields), "type "+name+" struct")
	case *ast.InterfaceType:
		members := membersOf(name, definition.Methods)
		if len(members) < definition.Methods.NumFields() {
			return append(members, "type "+name+" interface, implemented only here")
		}
		// A further method would break those who implement it.
		return append(members, fmt.Sprintf("type %s interface of %d", name, len(members)))
	}
	return []string{"type " + name + " " + typeText(definition)}
}

func membersOf(owner string, fields *ast.FieldList) (lines []string) {
	for _, field := range fields.List {
		text := typeText(field.Type)
		if field.Tag != nil {
			if key, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ","); key != "" {
				text += ", as JSON " + key
			}
		}
		if len(field.Names) == 0 {
			lines = append(lines, owner+" embeds "+text)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				lines = append(lines, owner+"."+name.Name+" "+text)
			}
		}
	}
	return lines
}

func typeText(expression ast.Expr) string {
	if function, ok := expression.(*ast.FuncType); ok {
		return "func" + signature(function)
	}
	return types.ExprString(expression)
}

// signature leaves out the names of parameters, which no caller depends on.
func signature(function *ast.FuncType) string {
	text := fmt.Sprintf("[%s](%s) %s", strings.Join(typesOf(function.TypeParams), ", "),
		strings.Join(typesOf(function.Params), ", "), strings.Join(typesOf(function.Results), ", "))
	return strings.TrimSpace(strings.TrimPrefix(text, "[]"))
}

func typesOf(fields *ast.FieldList) (list []string) {
	if fields == nil {
		return nil
	}
	for _, field := range fields.List {
		list = append(list, slices.Repeat([]string{typeText(field.Type)}, max(len(field.Names), 1))...)
	}
	return list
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
