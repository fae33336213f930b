package action

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bloom/action/internal/files/yamlfile"
)

// The runner drops a summary that is longer, and annotations beyond these.
const (
	maxSummary     = 1 << 20
	maxAnnotations = 10
	maxAnnotation  = 4096
)

// runner speaks the protocol of the Actions runner: inputs, outputs, the summary and workflow commands.
type runner struct {
	// log is the one stream that everything goes to, since the runner reads commands from both in no fixed order.
	log              io.Writer
	outputs, summary *os.File
	summarised       int
	annotated        map[yamlfile.Severity]int
}

// newRunner opens the runner's files now, while it is certain to be allowed to.
func newRunner(log io.Writer) (*runner, error) {
	open := func(variable string) (*os.File, error) {
		path := os.Getenv(variable)
		if path == "" {
			path = os.DevNull
		}
		return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	}
	outputs, outputsErr := open("GITHUB_OUTPUT")
	summary, summaryErr := open("GITHUB_STEP_SUMMARY")
	return &runner{log: log, outputs: outputs, summary: summary, annotated: map[yamlfile.Severity]int{}}, errors.Join(outputsErr, summaryErr)
}

func (r *runner) close() error { return errors.Join(r.outputs.Close(), r.summary.Close()) }

// input returns an input as it was written. Hyphens stay in its variable's name.
func (*runner) input(name string) string { return os.Getenv("INPUT_" + strings.ToUpper(name)) }

func (r *runner) setOutput(name, value string) error {
	end := rand.Text()
	_, err := fmt.Fprintf(r.outputs, "%s<<%s\n%s\n%s\n", name, end, value, end)
	return err
}

// addSummary adds Markdown to the job's page, if there is room for it.
func (r *runner) addSummary(markdown string) error {
	if r.summarised+len(markdown) > maxSummary {
		return nil
	}
	r.summarised += len(markdown)
	_, err := io.WriteString(r.summary, markdown)
	return err
}

// mask hides a value in the rest of the job's log. It must not be called inside inert.
func (r *runner) mask(secret string) { fmt.Fprintf(r.log, "::add-mask::%s\n", escapeData(secret)) }

// annotate shows a problem on the run's page, and beside its line if it has one. It must not be called inside inert.
func (r *runner) annotate(p yamlfile.Problem) {
	if r.annotated[p.Severity]++; r.annotated[p.Severity] > maxAnnotations {
		return
	}
	place := ""
	if p.File != "" {
		place = fmt.Sprintf(" file=%s,line=%d", escapeProperty(p.File), p.Line)
	}
	fmt.Fprintf(r.log, "::%s%s::%s\n", p.Severity, place, escapeData(strings.ToValidUTF8(p.Message[:min(len(p.Message), maxAnnotation)], "")))
}

// inert runs work while the runner takes nothing in the log for a command.
func (r *runner) inert(work func() error) error {
	token := rand.Text()
	fmt.Fprintf(r.log, "::stop-commands::%s\n", token)
	defer fmt.Fprintf(r.log, "\n::%s::\n", token)
	return work()
}

// defuse breaks the older form of command, which the runner and the log's page find anywhere in a line.
func defuse(text string) string { return strings.ReplaceAll(text, "##[", "##\u2060[") }

func escapeData(text string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(text)
}

func escapeProperty(text string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeData(text))
}
