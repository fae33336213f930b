package mockmodel

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// A dialect words a reply both whole and as a stream of events.
type dialect func(model string, r reply) (whole string, events []string)

func dialectFor(path string) dialect {
	for suffix, speak := range map[string]dialect{
		"/messages": anthropic, "/responses": responses, "/chat/completions": chat,
		":generateContent": gemini, ":streamGenerateContent": gemini,
	} {
		if strings.HasSuffix(path, suffix) {
			return speak
		}
	}
	return nil
}

func failure(status int, wording string, numericCode bool) string {
	kind := cmp.Or(map[int]string{401: "authentication_error", 429: "rate_limit_error"}[status], "api_error")
	code := quote(kind)
	if numericCode {
		code = strconv.Itoa(status)
	}
	message := fmt.Sprint("mock failure ", status)
	if status == 529 { // This is Anthropic's word, and Cline passes on nothing else.
		message = "Overloaded"
	}
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"code":%s,"message":%q}}`, kind, code, cmp.Or(wording, message))
}

func anthropic(model string, r reply) (string, []string) {
	block := fmt.Sprintf(`{"type":"text","text":%s}`, quote(r.text))
	opening, delta, stop := `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%s}`, quote(r.text)), "end_turn"
	if r.arguments != "" {
		head := fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":`, rand.Text(), r.tool.name)
		block, opening, stop = head+r.arguments+"}", head+"{}}", "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, quote(r.arguments))
	}
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%q,"stop_sequence":null`, rand.Text(), model)
	usage := fmt.Sprintf(`"usage":{"input_tokens":%d,"output_tokens":%d}`, tokensIn, tokensOut)
	return fmt.Sprintf(`{%s,"content":[%s],"stop_reason":%q,%s}`, head, block, stop, usage), []string{
		fmt.Sprintf(`{"type":"message_start","message":{%s,"content":[],"stop_reason":null,"usage":{"input_tokens":%d,"output_tokens":1}}}`, head, tokensIn),
		`{"type":"content_block_start","index":0,"content_block":` + opening + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q,"stop_sequence":null},%s}`, stop, usage),
		`{"type":"message_stop"}`,
	}
}

func responses(model string, r reply) (string, []string) {
	id := rand.Text()
	item := fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant","status":"completed",`+
		`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`, id, quote(r.text))
	if r.arguments != "" {
		namespace := ""
		if r.tool.namespace != "" {
			namespace = `,"namespace":` + quote(r.tool.namespace)
		}
		item = fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":"call_%[1]s","status":"completed","name":%q,"arguments":%s%s}`,
			id, r.tool.name, quote(r.arguments), namespace)
	}
	head := fmt.Sprintf(`"id":"resp_%s","object":"response","created_at":1,"model":%q`, id, model)
	whole := fmt.Sprintf(`{%s,"status":"completed","output":[%s],"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		head, item, tokensIn, tokensOut, TokensPerReply)
	return whole, []string{
		`{"type":"response.created","response":{` + head + `,"status":"in_progress","output":[]}}`,
		`{"type":"response.output_item.added","output_index":0,"item":` + item + `}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","response":` + whole + `}`,
	}
}

func chat(model string, r reply) (string, []string) {
	message, finish := fmt.Sprintf(`{"role":"assistant","content":%s}`, quote(r.text)), "stop"
	if r.arguments != "" {
		finish = "tool_calls"
		message = fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"index":0,"id":"call_%s","type":"function",`+
			`"function":{"name":%q,"arguments":%s}}]}`, rand.Text(), r.tool.name, quote(r.arguments))
	}
	head := fmt.Sprintf(`"id":"chatcmpl-%s","created":1,"model":%q`, rand.Text(), model)
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, tokensIn, tokensOut, TokensPerReply)
	return fmt.Sprintf(`{%s,"object":"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, head, message, finish, usage), []string{
		fmt.Sprintf(`{%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"finish_reason":null}]}`, head, message),
		fmt.Sprintf(`{%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":{},"finish_reason":%q}],%s}`, head, finish, usage),
		"[DONE]",
	}
}

func gemini(_ string, r reply) (string, []string) {
	part := fmt.Sprintf(`{"text":%s}`, quote(r.text))
	if r.arguments != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, r.tool.name, r.arguments)
	}
	whole := fmt.Sprintf(`{"candidates":[{"index":0,"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`, part, tokensIn, tokensOut, TokensPerReply)
	return whole, []string{whole}
}
