package mockmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// conversation is a request in any dialect.
type conversation struct {
	model    string
	stream   bool
	messages []Message
	tools    []tool
}

type tool struct {
	name, namespace string
	schema          gjson.Result
}

// reply is a failure, a tool call or a text.
type reply struct {
	status    int
	tool      tool
	arguments string
	text      string
}

func readConversation(r *http.Request) (*conversation, error) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if !gjson.ValidBytes(data) {
		return nil, errors.New("the body is not JSON")
	}
	body := gjson.ParseBytes(data)
	_, modelInPath, _ := strings.Cut(r.URL.Path, "/models/")
	modelInPath, method, _ := strings.Cut(modelInPath, ":")
	c := &conversation{
		model:  cmp.Or(body.Get("model").String(), modelInPath),
		stream: body.Get("stream").Bool() || method == "streamGenerateContent",
	}
	c.messages = []Message{{"system", textOf(first(body, "system", "instructions", "systemInstruction"))}}
	c.addTools(body.Get("tools"), "")
	for _, item := range first(body, "messages", "input", "contents").Array() {
		c.addTools(item.Get("tools"), "")
		c.addItem(item)
	}
	return c, nil
}

func (c *conversation) addItem(item gjson.Result) {
	role := strings.NewReplacer("model", "assistant", "developer", "system").Replace(item.Get("role").String())
	switch {
	case strings.HasSuffix(item.Get("type").String(), "_call_output"):
		c.messages = append(c.messages, Message{"tool", textOf(item.Get("output"))})
	case role == "tool":
		c.messages = append(c.messages, Message{role, textOf(item)})
	case role != "":
		for _, part := range first(item, "content", "parts").Array() {
			message := Message{role, textOf(part)}
			if response := part.Get("functionResponse.response"); response.Exists() {
				message = Message{"tool", response.Raw}
			} else if part.Get("type").String() == "tool_result" {
				message.Role = "tool"
			}
			c.messages = append(c.messages, message)
		}
	}
}

func (c *conversation) addTools(list gjson.Result, namespace string) {
	for _, t := range list.Array() {
		if nested := first(t, "functionDeclarations", "tools"); nested.Exists() {
			c.addTools(nested, t.Get("name").String())
			continue
		}
		t = first(t, "function", "@this")
		c.tools = append(c.tools, tool{t.Get("name").String(), namespace, first(t, "input_schema", "parameters", "parametersJsonSchema")})
	}
}

func (c *conversation) toolNames() (names []string) {
	for _, t := range c.tools {
		names = append(names, t.name)
	}
	return names
}

func first(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Exists() {
			return found
		}
	}
	return gjson.Result{}
}

func textOf(value gjson.Result) string {
	if value.IsObject() {
		return textOf(first(value, "text", "content", "parts"))
	}
	if !value.IsArray() {
		return value.String()
	}
	var parts []string
	for _, part := range value.Array() {
		parts = append(parts, textOf(part))
	}
	return strings.Join(parts, "\n")
}

// Some CLIs wrap the prompt in a tag, which then touches its first and last lines.
var directive = regexp.MustCompile(`(?m)^(?:<[^>\n]+>)?(RUN|TOOL|FAIL|SAY): (.+?)(?:</\w+>)?[ \t]*$`)

var shellTools = []string{"Bash", "bash", "exec_command", "shell_command", "shell", "run_shell_command", "run_commands"}

// next finds the script's place by counting the tool results since it was given.
func (c *conversation) next(rewrite func(string) string) reply {
	var script [][]string
	for _, m := range c.messages {
		switch m.Role {
		case "user":
			if rewrite != nil {
				m.Text = rewrite(m.Text)
			}
			if found := directive.FindAllStringSubmatch(m.Text, -1); found != nil {
				script = found
			}
		case "tool":
			script = script[min(1, len(script)):]
		}
	}
	verb, rest := "SAY", Done
	if len(script) > 0 {
		verb, rest = script[0][1], script[0][2]
	}
	switch verb {
	case "FAIL":
		if status, err := strconv.Atoi(rest); err == nil && status >= 400 && status < 600 {
			return reply{status: status}
		}
	case "RUN":
		if t, ok := c.find(func(name string) bool { return slices.Contains(shellTools, name) }); ok {
			return reply{status: http.StatusOK, tool: t, arguments: t.arguments(rest)}
		}
	case "TOOL":
		suffix, arguments, _ := strings.Cut(rest, " ")
		if t, ok := c.find(func(name string) bool { return strings.HasSuffix(name, suffix) }); ok {
			return reply{status: http.StatusOK, tool: t, arguments: cmp.Or(arguments, "{}")}
		}
	}
	if verb != "SAY" {
		rest = "MOCK CANNOT " + verb + " " + rest
	}
	// Cline asks again and again until the model calls this tool.
	if t, ok := c.find(func(name string) bool { return name == "submit_and_exit" }); ok {
		return reply{status: http.StatusOK, tool: t, arguments: t.arguments(rest + " (a scripted reply)")}
	}
	return reply{status: http.StatusOK, text: rest}
}

func (c *conversation) find(wanted func(name string) bool) (tool, bool) {
	for _, t := range c.tools {
		if wanted(t.name) {
			return t, true
		}
	}
	return tool{}, false
}

// arguments fills the tool's command, and whatever else its schema requires, with text.
func (t tool) arguments(text string) string {
	values := map[string]json.RawMessage{}
	required := t.schema.Get("required").Array()
	for name, property := range t.schema.Get("properties").Map() {
		isCommand := name == "command" || name == "cmd" || name == "commands"
		if !isCommand && !slices.ContainsFunc(required, func(r gjson.Result) bool { return r.String() == name }) {
			continue
		}
		value := quote(text)
		switch kind := property.Get("type").String(); {
		case name == "commands":
			value = "[" + value + "]"
		case kind == "array":
			value = `["sh","-c",` + value + "]"
		case kind == "boolean":
			value = "true"
		case kind == "integer", kind == "number":
			value = "60"
		}
		values[name] = json.RawMessage(value)
	}
	data, _ := json.Marshal(values)
	return string(data)
}

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}
