// Package yamlfile reads the YAML that people write. It takes scalars as typed,
// accepts what is unambiguous, and reports every problem with its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/text/textfile"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

// File is a parsed document and the problems found in it so far.
type File struct {
	Name string
	// Root is nil when the file is empty or cannot be parsed.
	Root     *yaml.Node
	Problems Problems

	left allowance

	// Ignored names keys that [Decode] passes over, and Unknown lists those that it has no field for.
	Ignored []string
	Unknown []Key
}

// Key is a key as it is written in a file.
type Key struct {
	Name string
	Line int
}

// Parse never fails: what is wrong is in the result's Problems.
func Parse(name string, data []byte) *File {
	f := &File{Name: name, left: allowanceFor(len(data))}
	if len(data) > MaxSize {
		f.Errorf(1, "the file is larger than the limit of %d MiB; split it", MaxSize>>20)
		return f
	}
	text, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		f.Errorf(bad.Line, "%v", err)
		return f
	}
	text = f.withoutConflicts(text)
	if f.Root, err = parseDocument(text); err == nil {
		return f
	}
	if mended := f.withMendedIndents(text); mended != nil {
		f.Root, _ = parseDocument(mended)
		return f
	}
	if !f.reportPasted(text) {
		f.reportSyntax(err)
	}
	return f
}

func parseDocument(text []byte) (root *yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here; remove the \"---\"", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// withoutConflicts reports the markers of an unfinished merge and keeps the
// first side of each, so that the rest of the file can still be checked.
func (f *File) withoutConflicts(text []byte) []byte {
	if !bytes.Contains(text, []byte("<<<<<<<")) && !bytes.Contains(text, []byte(">>>>>>>")) && !bytes.Contains(text, []byte("\n=======")) {
		return text
	}
	lines := bytes.Split(text, []byte("\n"))
	inside, otherSide := false, false
	for i, line := range lines {
		switch marker, _, _ := strings.Cut(string(line), " "); marker {
		case "<<<<<<<", "|||||||", "=======", ">>>>>>>":
			if !inside {
				f.Errorf(i+1, "leftover conflict marker %s; finish the merge", marker)
			}
			inside = marker == "<<<<<<<" || inside && marker != ">>>>>>>"
			otherSide = inside && marker != "<<<<<<<"
			lines[i] = nil
		default:
			if otherSide {
				lines[i] = nil
			}
		}
	}
	return bytes.Join(lines, []byte("\n"))
}

// withMendedIndents reports lines that are indented with anything but spaces. It returns nil if there are none.
func (f *File) withMendedIndents(text []byte) []byte {
	lines := strings.Split(string(text), "\n")
	found := false
	for i, line := range lines {
		content := strings.TrimLeft(line, " \t\u00a0")
		switch indent := line[:len(line)-len(content)]; {
		case strings.Contains(indent, "\t"):
			f.Errorf(i+1, "a tab indents this line; YAML needs spaces")
		case strings.Contains(indent, "\u00a0"):
			f.Errorf(i+1, "a no-break space indents this line; YAML needs plain spaces")
		default:
			continue
		}
		found = true
		lines[i] = strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(line)
	}
	if !found {
		return nil
	}
	return []byte(strings.Join(lines, "\n"))
}

// reportPasted reports what copying from a page or a chat has left in text that does not parse.
func (f *File) reportPasted(text []byte) (found bool) {
	for i, line := range strings.Split(string(text), "\n") {
		key, value, _ := strings.Cut(strings.TrimLeft(line, " -"), ":")
		switch {
		case strings.HasPrefix(line, "```"):
			f.Errorf(i+1, "a Markdown code fence is not YAML; remove this line")
		case strings.Contains(line, "\x1b"):
			f.Errorf(i+1, "this line has a terminal's colour codes in it; remove them")
		case strings.HasPrefix(value, "\u00a0") && !strings.Contains(key, " "):
			f.Errorf(i+1, "a no-break space follows %q; YAML needs a plain space", key+":")
		default:
			continue
		}
		found = true
	}
	return found
}

func (f *File) reportSyntax(err error) {
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		var number string
		number, cause, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	switch {
	case strings.Contains(cause, "mapping values are not allowed"):
		cause += `; quote text that contains ": ", and check the indentation`
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "unknown anchor"):
		cause += "; quote text that starts with a symbol"
	case strings.Contains(cause, "did not find expected"), strings.Contains(cause, "could not find expected"):
		cause += "; check the indentation and quotes from this line on"
	}
	f.Errorf(line, "%s", cause)
}

// Errorf records a problem that makes the file unusable.
func (f *File) Errorf(line int, format string, args ...any) {
	f.Problems = append(f.Problems, Problem{File: f.Name, Line: line, Severity: Error, Message: fmt.Sprintf(format, args...)})
}

// Warnf records something that is probably a mistake.
func (f *File) Warnf(line int, format string, args ...any) {
	f.Problems = append(f.Problems, Problem{File: f.Name, Line: line, Severity: Warning, Message: fmt.Sprintf(format, args...)})
}
