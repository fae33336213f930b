package project

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/internal/state/ledger"
	"github.com/bloom/action/internal/text/shellquote"
)

// The rest of Bloom words a command as if the user stood in its plan's folder, also in the reasons that
// it stores. This file adds the flags that the command needs from where the user really stands.

var (
	// onTask are the commands that take a task, and onPlan those that act on a plan. No other needs -f.
	onTask = []string{"approve", "block", "diff", "done", "drop", "interject resume", "interject send", "logs", "note", "reject", "reset", "show", "start", "try"}
	onPlan = []string{
		"add", "advance", "apply", "catch-up", "close", "dashboard", "export", "generate", "list", "log", "plan", "prompt context set", "refine", "run", "ship", "status", "validate",
	}
	// hint matches a command: a backquote before it, its name, flags that take no value, its first argument, and words that say it is for another clone.
	hint = regexp.MustCompile("(`?)\\bbloom (interject \\w+|prompt context set|[a-z][a-z-]*)((?: --land)?)( [^\\s`;,]+)?(` (?:in|where) )?")
)

// Aim makes the commands in one of Bloom's own hints act on this plan, when they are pasted where the user stands.
func (p *Project) Aim(ctx context.Context, commands string) string {
	return p.aim(ctx, commands, false)
}

// AimQuoted is [Project.Aim] for a message, which may quote people and agents. Only its commands in backquotes change.
func (p *Project) AimQuoted(ctx context.Context, message string) string {
	return p.aim(ctx, message, true)
}

func (p *Project) aim(ctx context.Context, text string, onlyQuoted bool) string {
	if p.Attempt.Attempt != "" || !strings.Contains(text, "bloom ") { // An agent's commands can reach only its own plan.
		return text
	}
	return hint.ReplaceAllStringFunc(text, func(command string) string {
		parts := hint.FindStringSubmatch(command)
		quote, name, flags, argument := parts[1], parts[2], parts[3], parts[4]
		if onlyQuoted && quote == "" || parts[5] != "" {
			return command
		}
		return quote + "bloom " + name + p.user().flag + p.planFlag(ctx, name, strings.TrimSpace(argument)) + flags + argument
	})
}

// planFlag returns the -f that a command needs, with a space before it, or "".
func (p *Project) planFlag(ctx context.Context, command, argument string) string {
	takesTask, nearest := slices.Contains(onTask, command), p.user().nearest
	if argument == "-f" || !takesTask && !slices.Contains(onPlan, command) {
		return ""
	}
	p.findFlag.Do(func() {
		file, err := p.File()
		if found, nearestErr := nearest.File(); err == nil && (nearestErr != nil || found != file) {
			p.flag = " -f " + shellquote.Quote(p.nameFromUser(ctx, file))
		}
	})
	// A job's own task has the job's id, and is found from anywhere unless the nearest plan has one like it.
	if takesTask && p.flag != "" && ledger.JobFile(argument) == p.KnownFile() {
		if found, _ := nearest.PlanOfTask(ctx, argument); found != nil && found.KnownFile() == p.KnownFile() {
			return ""
		}
	}
	return p.flag
}

// nameFromUser returns the shortest value of -f that means the plan: its id, unless a file or another plan's folder has that name.
func (p *Project) nameFromUser(ctx context.Context, file string) string {
	id, dir := "", p.user().dir
	if adopted, _ := p.Adoption(); adopted != nil {
		id = adopted.ID
	} else if board, err := p.Board(ctx); err == nil && strings.Count(file, "/") <= 2 { // A plan that has never run is found only that far down.
		id = board.Adoption.ID
	}
	inFolder := path.Join(p.user().nearest.folder, id, FileIn(filepath.Join(dir, id))) // A task's checkout has the same folders.
	if id != "" && !strings.HasPrefix(id, "-") && (Options{Dir: dir, File: id}.id() == id || inFolder == file) {
		return id
	}
	if ledger.IsJobFile(file) {
		return file
	}
	relative, _ := filepath.Rel(dir, p.Path(file)) // Rel cannot fail, since both paths are absolute.
	return relative
}

// standpoint is where the user's shell is, as far as a command that is typed there is concerned.
type standpoint struct {
	// flag is the -C that leads into the repository from outside it, with a space before it. dir is the folder after that.
	flag, dir string
	// nearest is the plan that a command finds there without -f.
	nearest *Project
}

func (w *Workspace) findUser() standpoint {
	here := &Workspace{}
	repo, _, err := here.locate()
	dir, dirErr := os.Getwd()
	if err != nil || dirErr != nil || repo.CommonDir != w.Home.CommonDir {
		return standpoint{" -C " + shellquote.Quote(w.Home.Dir()), w.Home.Dir(), &Project{Workspace: w, folder: "."}}
	}
	dir, _ = repos.SplitExisting(dir)
	return standpoint{"", dir, &Project{Workspace: w, folder: here.dir}}
}
