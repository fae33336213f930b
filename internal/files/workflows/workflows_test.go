package workflows

import "testing"

func TestOnlyOnPush(t *testing.T) {
	for on, want := range map[string]bool{
		"push":                                    true,
		"[push, workflow_dispatch]":               true,
		"{push: , schedule: [{cron: daily}]}":     true,
		"{push: {branches: '**'}}":                true,
		"{push: {branches-ignore: [main]}}":       true,
		"[push, pull_request]":                    false,
		"{push: {branches: [main, '*']}}":         false,
		"{push: {branches: ['**', '!bloom/**']}}": false,
		"{push: {tags: [v*]}}":                    false,
		"{push: {paths: [docs/**]}}":              false,
	} {
		workflow, ok := Parse(Dir+"/ci.yml", []byte("on: "+on))
		if got := workflow.OnlyOnPush("bloom/task/default/a"); !ok || got != want {
			t.Errorf("on: %s is a workflow: %v; only on push: %v", on, ok, got)
		}
	}
	if _, ok := Parse(Dir+"/README.md", []byte("on: push")); ok {
		t.Error("a README is a workflow")
	}
}
