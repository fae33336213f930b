//go:build e2e

package kit

import "fmt"

// Agents lists the CLIs that UseAgent can set up.
var Agents = []string{"claude", "codex", "copilot", "opencode", "gemini", "cline"}

// UseAgent puts the pinned CLI on the user's PATH and points it, with a dummy
// key, at the model server at url.
func (u *User) UseAgent(name, url string) {
	u.t.Helper()
	u.UseAgentWithKey(name, url, "dummy")
}

// UseAgentWithKey is UseAgent for a test that must be able to recognise the key.
func (u *User) UseAgentWithKey(name, url, key string) {
	u.t.Helper()
	u.Install(Tool(u.t, "agents/node_modules/.bin/"+name))
	switch name {
	case "claude":
		u.Env = append(u.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+key, "ANTHROPIC_MODEL=claude-sonnet-4-5",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1")
	case "codex":
		u.Env = append(u.Env, "MOCK_API_KEY="+key)
		u.Write(".codex/config.toml", fmt.Sprintf(`model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true
model_providers.mock = {name = "mock", base_url = "%s/v1", env_key = "MOCK_API_KEY", wire_api = "responses"}
`, url))
	case "copilot":
		u.Env = append(u.Env, "COPILOT_PROVIDER_BASE_URL="+url+"/v1", "COPILOT_PROVIDER_API_KEY="+key,
			"COPILOT_MODEL=mock-model", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
			"COPILOT_PROVIDER_MAX_PROMPT_TOKENS=1000000") // or it would summarise a long prompt away
	case "opencode":
		u.Env = append(u.Env, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"model": "mock/mock-model", "share": "disabled", "provider": {"mock": {
				"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q},
				"models": {"mock-model": {"cost": {"input": 3, "output": 15}}}}}}`, url, key))
	case "gemini":
		u.Env = append(u.Env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY="+key, "GEMINI_MODEL=gemini-2.5-flash")
		u.Write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}}`)
	case "cline":
		u.Env = append(u.Env, "CLINE_NO_AUTO_UPDATE=1")
		u.Write(".cline/data/settings/global-settings.json", `{"telemetryOptOut": true, "autoUpdateEnabled": false}`)
		u.Run(u.Home, "cline", "auth", "-p", "openai-compatible", "-k", key, "-m", "mock-model", "-b", url+"/v1")
	}
}
