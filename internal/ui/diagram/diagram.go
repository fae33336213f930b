// Package diagram writes a plan's graph for Mermaid and Graphviz.
package diagram

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/bloom/action/internal/text/words"
	"github.com/bloom/action/internal/view"
)

const (
	longestLabel = 60
	ink          = "#1f2328"
)

func colors(state view.State) (fill, border string) {
	switch state {
	case view.Done:
		return "#dcf5e3", "#1a7f45"
	case view.Landing:
		return "#ece4fd", "#7c4ddb"
	case view.Running:
		return "#dcebff", "#1f6feb"
	case view.Asking, view.InReview:
		return "#fdf0cd", "#a86500"
	case view.Blocked:
		return "#fde3e1", "#cf2f2f"
	case view.Ready:
		return "#ffffff", "#0e7f8a"
	}
	return "#f4f4f5", "#8b8d98"
}

// An edge joins two tasks by their positions, which also name the nodes: an id can be any text.
type edge struct {
	from, to int
	critical bool
}

func edges(p *view.Plan) iter.Seq[edge] {
	position, before := map[string]int{}, map[string]string{}
	for i, t := range p.Tasks {
		position[t.ID] = i
	}
	for i := 1; i < len(p.CriticalPath); i++ {
		before[p.CriticalPath[i]] = p.CriticalPath[i-1]
	}
	return func(yield func(edge) bool) {
		for i, t := range p.Tasks {
			for _, need := range t.Needs {
				if !yield(edge{position[need], i, before[t.ID] == need}) {
					return
				}
			}
		}
	}
}

func label(t view.Task) (title, caption string) {
	if caption = string(t.State); t.Title != "" {
		caption = words.Line(t.ID, longestLabel) + " · " + caption
	}
	return words.Line(t.Label(), longestLabel), caption
}

// Mermaid returns a flowchart, with the critical path in thick arrows. It holds
// no backtick, so it is safe inside a Markdown fence.
func Mermaid(p *view.Plan) string {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for i, t := range p.Tasks {
		title, caption := label(t)
		fmt.Fprintf(&text, "  t%d[\"%s<br>%s\"]:::%s\n", i, mermaidText(title), mermaidText(caption), t.State)
	}
	for e := range edges(p) {
		arrow := "-->"
		if e.critical {
			arrow = "==>"
		}
		fmt.Fprintf(&text, "  t%d %s t%d\n", e.from, arrow, e.to)
	}
	for _, state := range view.States() {
		if fill, border := colors(state); p.Count(state) > 0 {
			fmt.Fprintf(&text, "  classDef %s fill:%s,stroke:%s,color:%s\n", state, fill, border, ink)
		}
	}
	return text.String()
}

// mermaidText writes as a code every character that Mermaid, Markdown or HTML might act on.
func mermaidText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,-/'?", r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "#%d;", r)
		}
	}
	return escaped.String()
}

// Dot returns a Graphviz digraph, with the critical path in thick arrows.
func Dot(p *view.Plan) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	var text strings.Builder
	text.WriteString("digraph plan {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\", fontname=Helvetica]\n")
	for i, t := range p.Tasks {
		title, caption := label(t)
		fill, border := colors(t.State)
		fmt.Fprintf(&text, "  t%d [label=\"%s\\n%s\", fillcolor=%q, color=%q]\n", i, escape(title), escape(caption), fill, border)
	}
	for e := range edges(p) {
		style := ""
		if e.critical {
			style = " [penwidth=3]"
		}
		fmt.Fprintf(&text, "  t%d -> t%d%s\n", e.from, e.to, style)
	}
	return text.String() + "}\n"
}
