package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// readTaskMaster reads a tasks.json.
func readTaskMaster(files *source, name string, document gjson.Result) *list {
	l := &list{format: "Task Master"}
	for _, task := range l.currentTag(files, name, document).Array() {
		subtasks := task.Get("subtasks").Array()
		l.read += 1 + len(subtasks)
		id, status := words.Line(task.Get("id").String(), 100), strings.ToLower(task.Get("status").String())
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
		l.addSubtasks(e, subtasks)
		l.entries = append(l.entries, e)
	}
	return l
}

// currentTag returns the tasks of the tag that Task Master would show.
func (l *list) currentTag(files *source, name string, document gjson.Result) gjson.Result {
	if legacy := document.Get("tasks"); legacy.IsArray() {
		return legacy
	}
	tags := document.Map()
	maps.DeleteFunc(tags, func(_ string, tag gjson.Result) bool { return len(tag.Get("tasks").Array()) == 0 })
	names := slices.Sorted(maps.Keys(tags))
	state, _ := files.text(path.Join(path.Dir(name), "../state.json")) // Without that file, the tag is master.
	current := ""
	for _, candidate := range append([]string{gjson.GetBytes(state, "currentTag").String(), "master"}, names...) {
		if tags[candidate].Exists() {
			current = candidate
			break
		}
	}
	for _, other := range names {
		if other != current {
			l.leaveOut("the tag %.60s; this is %.60s, and `task-master use-tag` chooses another", other, current)
		}
	}
	return tags[current].Get("tasks")
}

// addSubtasks makes steps of subtasks, each after those that it needs. One that needs another task's holds up its whole task, and so does one that is blocked.
func (l *list) addSubtasks(e *entry, subtasks []gjson.Result) {
	fullID := func(id gjson.Result) string {
		if strings.Contains(id.String(), ".") {
			return id.String()
		}
		return e.key + "." + id.String()
	}
	position := map[string]int{}
	for i, subtask := range slices.Backward(subtasks) {
		position[fullID(subtask.Get("id"))] = i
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
		if status == "blocked" && e.status == "" {
			e.status = plan.Blocked
		}
		for _, need := range subtask.Get("dependencies").Array() {
			sibling, isSibling := position[fullID(need)]
			if parent, _, _ := strings.Cut(need.String(), "."); isSibling {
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
