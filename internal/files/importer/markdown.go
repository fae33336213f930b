package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// outline is what matters of a Markdown file: its headings, each with the checkboxes and the prose below it.
type outline struct {
	sections []*section
	// code has the text of its code blocks.
	code []string
}

type section struct {
	heading string
	level   int
	// parent is the section that this one is part of. The file's title is nobody's parent.
	parent *section
	boxes  []*checkbox
	prose  string
	// source is all that stands between its heading and the next, as it was written.
	source string
}

type checkbox struct {
	// depth counts the checkboxes that it is nested in.
	depth          int
	done, optional bool
	// bare says that it is a list item or a paragraph that has a task's number, but no box.
	bare bool
	// text is its first paragraph, on one line, and detail the rest of the item.
	text, detail string
}

// A box is followed by a star in Kiro's optional tasks. "[P]", a tag of spec-kit's, is no box.
var boxPattern = lazyPattern(`^\[([ xX✓✔✅~/-]?)\](\\?\*)?(?:\s+|$)`)

var (
	barePattern  = lazyPattern(`^(?:✅\s*)?([*~]*T\d{3})`)
	fencePattern = lazyPattern("^[ \t]*```([^`\n]*)\n?$")
	// tooDeepPattern matches the start of a line that is nested further than the parser can follow in linear time.
	tooDeepPattern = lazyPattern(fmt.Sprintf(`^(?:(?:[ \t]*(?:>|[-*+][ \t]|\d+[.)][ \t])){%d}|[ \t]{%d,}[-*+>\d])`, maxDepth+1, 4*maxDepth))
)

func parseOutline(name string, source []byte) (*outline, error) {
	if bytes.Count(source, []byte("\n")) > maxLines {
		return nil, fmt.Errorf("%s has more than %d lines; split the list", name, maxLines)
	}
	lines := slices.Collect(bytes.Lines(source))
	if i := slices.IndexFunc(lines, tooDeepPattern().Match); i >= 0 {
		return nil, fmt.Errorf("%s:%d: this line is nested more than %d deep; flatten the list", name, i+1, maxDepth)
	}
	source = withNestedFences(lines)
	o := &outline{sections: []*section{{}}}
	var prose []string
	start := 0
	finish := func(end int) {
		last := o.sections[len(o.sections)-1]
		last.prose, last.source, prose = paragraphs(prose...), string(source[min(start, end):end]), nil
	}
	// Only blocks matter here, and the parsers of links and emphasis are the slow ones.
	document := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		heading, ok := block.(*ast.Heading)
		if !ok || heading.Lines().Len() == 0 {
			if whole := o.collect(block, source, 0); block.Kind() != ast.KindParagraph || !o.addBare(whole) {
				prose = append(prose, whole)
			}
			continue
		}
		first := heading.Lines().At(0).Start
		lineStart := bytes.LastIndexByte(source[:first], '\n') + 1
		if lineStart == first && len(o.sections) > 1 {
			// People put a rule of dashes right below a paragraph, and do not mean to underline a heading.
			prose = append(prose, linesOf(heading, source))
			continue
		}
		finish(lineStart)
		line, _, _ := bytes.Cut(source[first:], []byte("\n"))
		start = first + len(line)
		s := &section{heading: words.Line(linesOf(heading, source), 300), level: heading.Level, parent: o.sections[len(o.sections)-1]}
		for s.parent != nil && (s.parent.level >= s.level || s.parent.level <= 1) {
			s.parent = s.parent.parent
		}
		o.sections = append(o.sections, s)
	}
	finish(len(source))
	return o, nil
}

// withNestedFences lengthens the fences of a block of Markdown that has blocks of code in it.
// Models give both the same three backticks, and by the standard the first inner block would end the outer one.
func withNestedFences(lines [][]byte) []byte {
	outer, depth, isMarkdown, nests := 0, 0, false, false
	for i, line := range lines {
		match := fencePattern().FindSubmatch(line)
		if match == nil {
			continue
		}
		switch language := string(bytes.TrimSpace(match[1])); {
		case depth == 0:
			outer, depth, isMarkdown, nests = i, 1, language == "markdown" || language == "md", false
		case language != "" && isMarkdown:
			depth, nests = depth+1, true
		case language == "":
			if depth--; depth == 0 && nests {
				for _, fence := range []int{outer, i} {
					lines[fence] = bytes.Replace(lines[fence], []byte("```"), []byte("````"), 1)
				}
			}
		}
	}
	return bytes.Join(lines, nil)
}

// line returns the sections that a section is part of, and then itself.
func (s *section) line() []*section {
	if s == nil {
		return nil
	}
	return append(s.parent.line(), s)
}

// collect adds the checkboxes in a block to the last section, and returns the rest of the block as Markdown.
func (o *outline) collect(block ast.Node, source []byte, depth int) string {
	switch block.Kind() {
	case ast.KindHTMLBlock:
		return withoutComments(linesOf(block, source))
	case ast.KindFencedCodeBlock, ast.KindCodeBlock:
		o.code = append(o.code, linesOf(block, source))
		return "```\n" + linesOf(block, source) + "\n```"
	case ast.KindParagraph, ast.KindTextBlock, ast.KindHeading:
		return linesOf(block, source)
	case ast.KindListItem:
		return o.collectItem(block, source, depth)
	}
	return o.collectFrom(block.FirstChild(), source, depth)
}

func (o *outline) collectItem(item ast.Node, source []byte, depth int) string {
	first := item.FirstChild()
	if first == nil {
		return ""
	}
	opening := linesOf(first, source)
	current := o.sections[len(o.sections)-1]
	match := boxPattern().FindStringSubmatch(opening)
	if match == nil || first.Kind() != ast.KindParagraph && first.Kind() != ast.KindTextBlock {
		whole := o.collectFrom(first, source, depth)
		if depth == 0 && o.addBare(whole) {
			return ""
		}
		return "- " + strings.ReplaceAll(whole, "\n", "\n  ")
	}
	box := &checkbox{depth: depth, done: strings.ContainsAny(match[1], "xX✓✔✅"), optional: match[2] != "", text: oneLine(opening[len(match[0]):])}
	current.boxes = append(current.boxes, box)
	box.detail = o.collectFrom(first.NextSibling(), source, depth+1)
	return ""
}

// addBare adds text to the last section's checkboxes if it starts with a task's number, and reports whether it did.
// With no box to tick, people strike such an item through or mark it.
func (o *outline) addBare(text string) bool {
	at := barePattern().FindStringSubmatchIndex(text)
	if at == nil {
		return false
	}
	first, detail, _ := strings.Cut(text, "\n")
	current := o.sections[len(o.sections)-1]
	current.boxes = append(current.boxes, &checkbox{
		bare: true, done: markOf(first) == plan.Done || strings.HasPrefix(text[at[2]:], "~~"), text: oneLine(first[min(at[2], len(first)):]), detail: detail,
	})
	return true
}

func (o *outline) collectFrom(block ast.Node, source []byte, depth int) string {
	var parts []string
	for ; block != nil; block = block.NextSibling() {
		if part := o.collect(block, source, depth); part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, "\n")
}

func linesOf(block ast.Node, source []byte) string {
	var lines bytes.Buffer
	for i := range block.Lines().Len() {
		line := block.Lines().At(i)
		lines.Write(bytes.TrimSuffix(line.Value(source), []byte("\n")))
		lines.WriteByte('\n')
	}
	return strings.TrimRight(lines.String(), "\n")
}

var commentPattern = lazyPattern(`(?s)<!--.*?(-->|$)`)

func withoutComments(html string) string {
	return strings.TrimSpace(commentPattern().ReplaceAllString(html, ""))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
