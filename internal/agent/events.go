package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// eventRule reads one kind of JSON line. Every rule whose When holds applies.
// The other strings, but for Means and WarningPrefix, are gjson paths.
type eventRule struct {
	When          map[string]string `yaml:"when"`
	Session       string            `yaml:"session"`
	Text          string            `yaml:"text"`
	TextDelta     string            `yaml:"text_delta"`
	Tool          string            `yaml:"tool"`
	ToolInput     string            `yaml:"tool_input"`
	ToolOutput    string            `yaml:"tool_output"`
	Warning       string            `yaml:"warning"`
	WarningPrefix string            `yaml:"warning_prefix"`
	Retrying      string            `yaml:"retrying"`
	Error         string            `yaml:"error"`
	Status        string            `yaml:"status"`
	RetryAt       string            `yaml:"retry_at"`
	Usage         *usageRule        `yaml:"usage"`
	Means         string            `yaml:"means"`
}

// lineRule reads a line of plain output. The message is the pattern's
// first group, or else the line.
type lineRule struct {
	Match   string `yaml:"match"`
	Means   string `yaml:"means"`
	pattern *regexp.Regexp
}

const (
	meansFinished    = "finished"
	meansOverBudget  = "over_budget"
	meansSessionLost = "session_lost"
	meansError       = "error"
	meansRetrying    = "retrying"
)

// A passing refusal is best waited out by the CLI, which keeps its place: even a 401 passes
// when a login is renewed. After this many in a row the wait is Bloom's, and frees the slot.
const maxRefusalsInARow = 3

func (r *run) eventLine(line []byte) {
	if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
		r.out.message(string(line))
		return
	}
	r.setSession(r.chosenSession)
	event := gjson.ParseBytes(line)
	for i := range r.def.Events {
		if rule := &r.def.Events[i]; rule.matches(event) {
			r.show(rule, event)
			r.apply(rule, event)
		}
	}
}

func (r *run) plainLine(line []byte) {
	r.setSession(r.chosenSession)
	r.out.plain(line)
	if len(r.def.Stdout) > 0 {
		r.applyLineRules(r.def.Stdout, printable(string(line)))
	}
}

func (r *run) stderrLine(line []byte) {
	text := printable(string(line))
	if !r.applyLineRules(r.def.Stderr, text) {
		r.out.diagnostic(text)
	}
}

// applyLineRules applies the first rule that matches, and reports whether one did.
func (r *run) applyLineRules(rules []lineRule, text string) bool {
	for _, rule := range rules {
		if found := rule.pattern.FindStringSubmatch(text); found != nil {
			if len(found) > 1 && found[1] != "" {
				text = found[1]
			}
			r.out.problem(text)
			r.conclude(rule.Means, text)
			return true
		}
	}
	return false
}

func (rule *eventRule) matches(event gjson.Result) bool {
	for path, want := range rule.When {
		if event.Get(path).String() != want {
			return false
		}
	}
	return true
}

func (r *run) show(rule *eventRule, event gjson.Result) {
	text, delta, tool := textAt(event, rule.Text), textAt(event, rule.TextDelta), textAt(event, rule.Tool)
	if text != "" || delta != "" || tool != "" {
		r.trouble, r.refusalsInARow = verdict{}, 0
		r.stopExitTimer()
	}
	r.out.message(text)
	r.out.delta(delta)
	if tool != "" {
		r.ranTool = true
		r.out.toolCall(tool, gist(at(event, rule.ToolInput)))
		if r.turn.OnToolCall != nil {
			r.turn.OnToolCall(tool + " " + at(event, rule.ToolInput).String())
		}
	}
	r.out.toolOutput(textAt(event, rule.ToolOutput))
	if warning := textAt(event, rule.Warning); warning != "" {
		r.warning = rule.WarningPrefix + warning
		r.out.problem(r.warning)
	}
}

func (r *run) apply(rule *eventRule, event gjson.Result) {
	if id := textAt(event, rule.Session); id != "" {
		r.chosenSession = ""
		r.setSession(id)
	}
	if seconds := at(event, rule.RetryAt).Int(); seconds > 0 {
		r.retryAt = time.Unix(seconds, 0)
	}
	status := int(at(event, rule.Status).Int())
	if message := textAt(event, rule.Retrying); message != "" || rule.Retrying != "" && status != 0 {
		if status != 0 {
			message = fmt.Sprintf("HTTP %d: %s", status, message)
		}
		r.out.problem(message)
		r.retrying(r.def.classify(status, message))
	}
	message := textAt(event, rule.Error)
	if rule.Error != "" {
		message = cmp.Or(message, r.def.Name+" reported an error")
		r.out.problem(message)
		if status != 0 { // The last answer is known, so earlier ones explain nothing.
			r.trouble = verdict{}
		}
		r.startExitTimer()
	}
	// What the event's own fields mean comes before what its words suggest.
	r.conclude(rule.Means, cmp.Or(message, r.def.Name+" reported: "+rule.Means))
	if rule.Error != "" {
		r.fail(r.def.classify(status, message))
	}
	if rule.Usage != nil {
		r.count(rule.Usage, event)
	}
}

func (r *run) conclude(means, message string) {
	switch means {
	case meansFinished:
		r.finished = true
		r.startExitTimer()
	case meansOverBudget:
		r.failure = overBudget
	case meansSessionLost:
		if r.turn.Session != "" {
			r.fail(verdict{SessionLost, message})
		}
	case string(Unauthorized), string(RateLimited), string(outage), string(tooLong):
		r.fail(verdict{Outcome(means), message})
	case meansError:
		r.fail(r.def.classify(0, message))
	case meansRetrying:
		r.retrying(r.def.classify(0, message))
	}
}

// fail keeps the first failure that has a known cause.
func (r *run) fail(v verdict) {
	if r.failure.outcome == "" || r.failure.outcome == Failed && v.outcome != Failed {
		r.failure = v
	}
	if v.outcome == Unauthorized {
		r.abort(v) // no retry will mend a key
	}
}

// retrying notes an error that the CLI means to try again after. That alone does not end the turn.
func (r *run) retrying(v verdict) {
	r.trouble = v
	if !v.blamesProvider() {
		return
	}
	r.refusalsInARow++
	if r.refusalsInARow >= maxRefusalsInARow {
		r.abort(v)
	}
}

func (r *run) setSession(id string) {
	if id == "" || !r.def.CanResume() {
		return
	}
	if id += r.def.sessionSuffix(r.turn.Dir); id != r.session {
		r.session = id
		if r.turn.OnSession != nil {
			r.turn.OnSession(id)
		}
	}
}

func at(event gjson.Result, path string) gjson.Result {
	if path == "" {
		return gjson.Result{}
	}
	return event.Get(path)
}

func textAt(event gjson.Result, path string) string { return textOf(at(event, path)) }

// textOf joins the items of a list, and takes a content block for its text.
func textOf(value gjson.Result) string {
	if text := value.Get("text"); value.IsObject() && text.Exists() {
		return text.String()
	}
	if !value.IsArray() {
		return value.String()
	}
	var lines []string
	for _, item := range value.Array() {
		lines = append(lines, textOf(item))
	}
	return strings.Join(lines, "\n")
}

// gist picks from a tool's arguments the one that says most to a person.
func gist(input gjson.Result) string {
	if input.IsObject() {
		for _, key := range []string{"command", "commands", "file_path", "filePath", "path", "pattern", "url", "query"} {
			if value := input.Get(key); value.Exists() {
				return textOf(value)
			}
		}
		return input.Raw
	}
	return textOf(input)
}
