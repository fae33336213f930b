package worktree

import (
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/system/git"
)

func TestNoCredentialOfTheUsersReachesASandboxsConfiguration(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	config := settingsForSandbox([]git.Setting{
		{Key: "user.name", Value: "Test"},
		{Key: "user.signingkey", Value: "SECRET"},
		{Key: "credential.helper", Value: "!echo SECRET"},
		{Key: "http.https://example.test/.extraheader", Value: "Authorization: SECRET"},
		{Key: "url.https://SECRET@example.test/.insteadof", Value: "https://example.test/"},
		{Key: "remote.origin.url", Value: "https://SECRET@example.test/a.git"},
		{Key: "remote.origin.pushurl", Value: "https://user:SECRET@example.test/a.git"},
		{Key: "remote.ssh.url", Value: "ssh://git@example.test/a.git"},
	}).config
	if written := string(git.FormatSettings(config)); strings.Contains(written, "SECRET") {
		t.Errorf("the sandbox can read\n%s", written)
	}
	for _, needed := range []git.Setting{
		{Key: "user.name", Value: "Test"},
		{Key: "remote.origin.url", Value: "https://example.test/a.git"},
		{Key: "remote.ssh.url", Value: "ssh://git@example.test/a.git"},
	} {
		if !slices.Contains(config, needed) {
			t.Errorf("the sandbox lacks %v", needed)
		}
	}
}

func TestEveryWayToPushLeadsToTheHelperThatRefuses(t *testing.T) {
	got := withoutPushes([]git.Setting{
		{Key: "remote.origin.url", Value: "first"}, {Key: "remote.origin.pushurl", Value: "second"}, {Key: "lfs.url", Value: "third"},
	})
	want := []git.Setting{
		{Key: "remote.origin.url", Value: "first"}, {Key: "lfs.url", Value: "third"},
		{Key: "remote.origin.pushurl", Value: NoPushHelper + "::"}, {Key: "url." + NoPushHelper + "::.pushinsteadof"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A hook that lacks a tool is skipped, so a real refusal must not look like that.
func TestAHookThatLacksAToolIsToldFromOneThatRefuses(t *testing.T) {
	for failure, want := range map[CommandError]bool{
		{Code: 127}: true,
		{Code: 1, Output: "sh: 1: commitlint: not found"}:     true,
		{Code: 1, Output: "Error: Cannot find module 'lint'"}: true,
		{Code: 1, Output: "the subject is too long"}:          false,
		{Code: 1, Output: "a ticket number was not found"}:    false,
	} {
		if failure.LacksTool() != want {
			t.Errorf("%+v lacks a tool: %v", failure, !want)
		}
	}
}
