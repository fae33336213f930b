package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/files/plan"
)

// readTaskMaster reads a tasks.json. Its ids are numbers or strings at will, which gjson reads alike.
func readTaskMaster(files fs.FS, name string, source []byte) (*list, error) {
	if err := json.Unmarshal(source, new(json.RawMessage)); err != nil {
		line := 1
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(source[:min(int(bad.Offset), len(source))], []byte("\n"))
		}
		return nil, fmt.Errorf("%s:%d: this is not JSON: %w", name, line, err)
	}
	l := &list{format: "Task Master"}
	for _, task := range l.currentTag(files, name, gjson.ParseBytes(source)).Array() {
		id, status := task.Get("id").String(), strings.ToLower(task.Get("status").String())
		e := &entry{key: id, title: task.Get("title").String(), criteria: []string{task.Get("testStrategy").String()}, status: statusOf(status)}
		if status == "cancelled" {
			l.leaveOut("task %s (%s), which is cancelled", id, e.title)
			continue
		}
		e.name = id + " " + e.title
		e.instructions = paragraphs(task.Get("description").String(), task.Get("details").String(), fmt.Sprintf("This is task %s of %s.", id, name))
		for _, need := range task.Get("dependencies").Array() {
			parent, _, _ := strings.Cut(need.String(), ".")
			e.needs = append(e.needs, parent)
		}
		l.addSubtasks(e, task.Get("subtasks").Array())
		l.entries = append(l.entries, e)
	}
	return l, nil
}

// currentTag returns the tasks of the tag that Task Master would show.
func (l *list) currentTag(files fs.FS, name string, document gjson.Result) gjson.Result {
	if legacy := document.Get("tasks"); legacy.IsArray() {
		return legacy
	}
	tags := document.Map()
	maps.DeleteFunc(tags, func(_ string, tag gjson.Result) bool { return len(tag.Get("tasks").Array()) == 0 })
	names := slices.Sorted(maps.Keys(tags))
	state, _ := readText(files, path.Join(path.Dir(name), "../state.json")) // Without it, the tag is master.
	current := ""
	for _, candidate := range append([]string{gjson.GetBytes(state, "currentTag").String(), "master"}, names...) {
		if tags[candidate].Exists() {
			current = candidate
			break
		}
	}
	for _, other := range names {
		if other != current {
			l.leaveOut("the tag %s; this is %s, and `task-master use-tag` chooses another", other, current)
		}
	}
	return tags[current].Get("tasks")
}

// addSubtasks makes steps of subtasks, each after those that it needs. One that needs another task's holds up its whole task.
func (l *list) addSubtasks(e *entry, subtasks []gjson.Result) {
	fullID := func(id gjson.Result) string {
		if strings.Contains(id.String(), ".") {
			return id.String()
		}
		return e.key + "." + id.String()
	}
	added := map[int]bool{}
	var add func(i int)
	add = func(i int) {
		if added[i] {
			return
		}
		added[i] = true
		subtask := subtasks[i]
		id, status, title := fullID(subtask.Get("id")), strings.ToLower(subtask.Get("status").String()), subtask.Get("title").String()
		if status == "cancelled" || status == "deferred" {
			l.leaveOut("subtask %s (%s), which is %s", id, title, status)
			return
		}
		for _, need := range subtask.Get("dependencies").Array() {
			sibling := slices.IndexFunc(subtasks, func(other gjson.Result) bool { return fullID(other.Get("id")) == fullID(need) })
			if parent, _, _ := strings.Cut(need.String(), "."); sibling >= 0 {
				add(sibling)
			} else if parent != e.key {
				e.needs = append(e.needs, parent)
			}
		}
		text := paragraphs(title, subtask.Get("description").String(), subtask.Get("details").String(), subtask.Get("testStrategy").String())
		e.steps = append(e.steps, step{name: id, text: cmp.Or(text, id), done: statusOf(status) == plan.Done})
	}
	for i := range subtasks {
		add(i)
	}
}

// statusOf translates the statuses that the tools share. Work that somebody has put off is blocked, so that no agent starts it.
func statusOf(status string) plan.Status {
	switch status {
	case "done", "completed", "closed":
		return plan.Done
	case "deferred":
		return plan.Blocked
	}
	return ""
}
