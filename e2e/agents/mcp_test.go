//go:build e2e

package agents_test

import (
	"bufio"
	"fmt"
	"os"

	"github.com/tidwall/gjson"
)

// serveMCP is the least MCP server: its one tool says which task it was started for.
func serveMCP() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		request := gjson.Parse(lines.Text())
		answer := `"error":{"code":-32601,"message":"no such method"}`
		switch request.Get("method").String() {
		case "initialize":
			answer = `"result":{"protocolVersion":` + request.Get("params.protocolVersion").Raw +
				`,"capabilities":{"tools":{}},"serverInfo":{"name":"test","version":"1"}}`
		case "tools/list":
			answer = `"result":{"tools":[{"name":"whoami","description":"Names the task.","inputSchema":{"type":"object","properties":{}}}]}`
		case "tools/call":
			answer = fmt.Sprintf(`"result":{"content":[{"type":"text","text":"serving %s"}]}`, os.Getenv("BLOOM_TASK"))
		}
		if id := request.Get("id"); id.Exists() {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", id.Raw, answer)
		}
	}
}
