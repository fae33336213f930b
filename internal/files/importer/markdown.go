package importer

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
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
	boxes   []*checkbox
	prose   string
}

type checkbox struct {
	// depth counts the checkboxes that it is nested in.
	depth          int
	done, optional bool
	// text is its first paragraph, on one line, and detail the rest of the item.
	text, detail string
}

// A box is followed by a star in Kiro's optional tasks. "[P]", a tag of spec-kit's, is no box.
var boxPattern = regexp.MustCompile(`^\[([ xX~/-]?)\](\\?\*)?(?:\s+|$)`)

func parseOutline(source []byte) *outline {
	o := &outline{sections: []*section{{}}}
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if heading, ok := block.(*ast.Heading); ok {
			o.sections = append(o.sections, &section{heading: oneLine(linesOf(heading, source)), level: heading.Level})
			continue
		}
		current := o.sections[len(o.sections)-1]
		current.prose = paragraphs(current.prose, o.collect(block, source, 0))
	}
	return o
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
	match := boxPattern.FindStringSubmatch(opening)
	if match == nil || first.Kind() != ast.KindParagraph && first.Kind() != ast.KindTextBlock {
		return "- " + strings.ReplaceAll(o.collectFrom(first, source, depth), "\n", "\n  ")
	}
	box := &checkbox{depth: depth, done: strings.EqualFold(match[1], "x"), optional: match[2] != "", text: oneLine(opening[len(match[0]):])}
	current := o.sections[len(o.sections)-1]
	current.boxes = append(current.boxes, box)
	box.detail = o.collectFrom(first.NextSibling(), source, depth+1)
	return ""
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

var commentPattern = regexp.MustCompile(`(?s)<!--.*?(-->|$)`)

func withoutComments(html string) string {
	return strings.TrimSpace(commentPattern.ReplaceAllString(html, ""))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
