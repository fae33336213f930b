package compiler_test

import (
	"fmt"
	"log"

	"github.com/bloom/action/compiler"
)

func ExampleTemplate_Compile() {
	template := compiler.Template{Name: "task.md", Text: `Work on {{TASK_ID}} in {{PROJECT}}.
<!-- @if supportsWebSearch -->
Search the web for current documentation.
<!-- @endif -->
<!-- @if supportsLSP -->
Find references through the language server.
<!-- @endif -->
Ask {{OWNER}} for a review.
`}
	result, err := template.Compile(compiler.Options{
		Capabilities: compiler.Capabilities{Supports: []compiler.Capability{compiler.WebSearch}},
		Task:         compiler.Task{ID: "login"},
		Variables:    map[string]string{"PROJECT": "shop"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Text)
	fmt.Println("unset:", result.Unset)
	// Output:
	// Work on login in shop.
	// Search the web for current documentation.
	// Ask {{OWNER}} for a review.
	// unset: [OWNER]
}

func ExampleTemplate_Check() {
	template := compiler.Template{Name: "task.md", Text: "<!-- @endif -->\n<!-- @if supportsWebSerch -->\n"}
	fmt.Println(template.Check())
	// Output:
	// task.md:line 1: Unexpected @endif: no matching @if found
	// task.md:line 2: Unknown capability "supportsWebSerch"; did you mean "supportsWebSearch"?
	// task.md:line 2: Unclosed conditional @if supportsWebSerch: missing @endif
}

func ExampleCapabilities_Section() {
	agent := compiler.Capabilities{
		Supports:            []compiler.Capability{compiler.Bash, compiler.Git, compiler.WebSearch},
		SpecialInstructions: []string{"Prefer ripgrep to grep."},
	}
	fmt.Println(agent.Section())
	// Output:
	// ## Capabilities
	//
	// You have access to the following capabilities:
	// - Run terminal commands
	// - Git operations
	// - Web search
	//
	// ### Special Instructions
	//
	// - Prefer ripgrep to grep.
}
