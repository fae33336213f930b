package orchestrator_test

import (
	"fmt"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/orchestrator"
)

func ExampleCompilePrompt() {
	text, err := orchestrator.CompilePrompt("agent-system", compiler.Options{
		Variables: map[string]string{"AGENT_NAME": "auth-agent", "TASK_ID": "login"},
	})
	fmt.Println(strings.Split(text, "\n")[2], err)
	// Output: You are agent "auth-agent", working on task login of a plan that Bloom runs. <nil>
}
