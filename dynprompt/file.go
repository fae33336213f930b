package dynprompt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adrg/frontmatter"
	"gopkg.in/yaml.v3"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/internal/files/yamlfile"
	"github.com/bloom/action/internal/text/textfile"
)

// Extension ends the name of every prompt file.
const Extension = ".prompt.md"

// MaxSize is the largest prompt file, in bytes.
const MaxSize = 4 << 20

// A File is a parsed .prompt.md file.
type File struct {
	Frontmatter
	// Body is the template that follows the frontmatter.
	Body compiler.Template
	// keys is the frontmatter as written, so that keys Bloom does not know survive.
	keys *yaml.Node
}

// Parse reads a .prompt.md file as editors and Copilot write it: with or without
// frontmatter, perhaps wrapped in a code fence, in UTF-8 or UTF-16. It checks the
// frontmatter and the body, and reports each mistake as a [*compiler.SyntaxError].
func Parse(name string, data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, &compiler.SyntaxError{File: name, Line: 1, Message: fmt.Sprintf("the prompt is larger than the limit of %d MiB; have it name a file instead", MaxSize>>20)}
	}
	decoded, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return nil, &compiler.SyntaxError{File: name, Line: bad.Line, Message: bad.Error()}
	} else if err != nil {
		return nil, err
	}
	text, linesBefore := unwrap(string(decoded))
	header, body, err := split(text)
	if err != nil {
		return nil, &compiler.SyntaxError{File: name, Line: linesBefore + 1, Message: err.Error()}
	}
	file := &File{
		Body: compiler.Template{Name: name, Text: body, LinesBefore: linesBefore + strings.Count(text[:len(text)-len(body)], "\n")},
		keys: &yaml.Node{Kind: yaml.MappingNode},
	}
	// Blank lines in front make YAML's line numbers those of the file.
	if err := errors.Join(file.readKeys(strings.Repeat("\n", linesBefore+1)+header), file.Body.Check()); err != nil {
		return nil, err
	}
	return file, nil
}

// unwrap drops leading blank lines and a code fence around the whole file.
func unwrap(text string) (inner string, linesBefore int) {
	inner = strings.TrimLeft(text, "\n")
	linesBefore = len(text) - len(inner)
	opening, rest, _ := strings.Cut(inner, "\n")
	language := strings.TrimLeft(opening, "`~")
	fence := opening[:len(opening)-len(language)]
	language = strings.TrimSpace(language)
	wrapsFile := language == "prompt" || language == "markdown" || language == "md" || strings.HasPrefix(rest, "---\n")
	rest, closed := strings.CutSuffix(strings.TrimRight(rest, " \t\n"), "\n"+fence)
	if len(fence) < 3 || !wrapsFile || !closed {
		return inner, linesBefore
	}
	inner = strings.TrimLeft(rest, "\n")
	return inner + "\n", linesBefore + 1 + len(rest) - len(inner)
}

func split(text string) (header, body string, err error) {
	// The library would end the frontmatter at an indented "---" in a block
	// scalar, so it reads a copy of the same length that has none.
	masked := strings.NewReplacer(" ---", " ...", "\t---", "\t...").Replace(text)
	opening, rest, _ := strings.Cut(text, "\n")
	if strings.TrimRight(opening, " \t") != "---" {
		return "", text, nil
	}
	var length int
	measure := frontmatter.NewFormat("---", "---", func(data []byte, _ any) error { length = len(data); return nil })
	after, err := frontmatter.MustParse(strings.NewReader(masked), nil, measure)
	if err != nil {
		if key, _, ok := strings.Cut(rest, ":"); ok && !strings.ContainsAny(key, " \n") {
			return "", "", errors.New("the frontmatter has no closing ---")
		}
		return "", text, nil // The line is a Markdown rule.
	}
	return rest[:length], text[len(text)-len(after):], nil
}

func (f *File) mistake(line int, format string, args ...any) error {
	return &compiler.SyntaxError{File: f.Body.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (f *File) readKeys(header string) error {
	var mistakes []error
	document := yamlfile.Parse(f.Body.Name, []byte(header))
	for _, problem := range document.Problems {
		mistakes = append(mistakes, f.mistake(problem.Line, "the frontmatter is not valid YAML: %s", problem.Message))
	}
	if len(mistakes) > 0 || document.Root == nil {
		return errors.Join(mistakes...)
	}
	if f.keys = document.Root; f.keys.Kind != yaml.MappingNode {
		return f.mistake(f.keys.Line, "the frontmatter must be keys and values, such as `description: Fix a bug`")
	}
	seen := map[string]bool{}
	for i := 0; i < len(f.keys.Content); i += 2 {
		key := f.keys.Content[i]
		if seen[key.Value] {
			mistakes = append(mistakes, f.mistake(key.Line, "the key %q is set twice", key.Value))
		} else if err := f.read(key.Value, f.keys.Content[i+1]); err != nil {
			mistakes = append(mistakes, f.mistake(key.Line, "%s %v", key.Value, err))
		}
		seen[key.Value] = true
	}
	return errors.Join(mistakes...)
}

// set gives key a value in the frontmatter that encode writes.
func (f *File) set(key string, value *yaml.Node) {
	for i := 0; i < len(f.keys.Content); i += 2 {
		if f.keys.Content[i].Value == key {
			value.Anchor = f.keys.Content[i+1].Anchor
			*f.keys.Content[i+1] = *value
			return
		}
	}
	f.keys.Content = append(f.keys.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
}

func (f *File) remove(keys ...string) {
	for i := len(f.keys.Content) - 2; i >= 0; i -= 2 {
		if slices.Contains(keys, f.keys.Content[i].Value) {
			f.keys.Content = slices.Delete(f.keys.Content, i, i+2)
		}
	}
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

func plainNode(literal string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: literal} }

func numbersNode(numbers []int) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, n := range numbers {
		list.Content = append(list.Content, plainNode(strconv.Itoa(n)))
	}
	return list
}

func (f *File) encode() ([]byte, error) {
	out := bytes.NewBufferString("---\n")
	f.keys.Style = 0
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(f.keys), encoder.Close()); err != nil {
		return nil, fmt.Errorf("write the frontmatter: %w", err)
	}
	out.WriteString("---\n" + f.Body.Text)
	return out.Bytes(), nil
}
