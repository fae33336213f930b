package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/words"
)

// ralphStories returns the stories of a ralph loop's prd.json, or nil for another kind of file.
// The loops differ in what they call their list, but each marks a finished story with "passes".
func ralphStories(document gjson.Result) []gjson.Result {
	if stories := firstOf(document, "userStories", "user_stories", "stories"); stories.IsArray() {
		return stories.Array()
	}
	for _, stories := range []gjson.Result{document, document.Get("tasks"), document.Get("features"), document.Get("items")} {
		if stories.IsArray() && stories.Get("0.passes").Exists() {
			return stories.Array()
		}
	}
	return nil
}

// readRalph reads stories. The loop takes one at a time by priority, so they run in that order unless they name their dependencies.
func readRalph(name string, document gjson.Result, stories []gjson.Result) *list {
	l := &list{format: "ralph", title: firstOf(document, "project", "name", "title").String(), read: len(stories)}
	priority := map[*entry]float64{}
	hasNeeds := false
	for i, story := range stories {
		id := words.Line(story.Get("id").String(), 100)
		description := story.Get("description").String()
		e := &entry{
			key: id, title: cmp.Or(firstOf(story, "title", "name").String(), description), status: statusOf(story.Get("status").String()),
			criteria: texts(firstOf(story, "acceptanceCriteria", "acceptance_criteria", "steps")),
			needs:    texts(firstOf(story, "dependsOn", "depends_on", "dependencies", "blockedBy")),
			instructions: paragraphs(description, paragraphs(texts(story.Get("notes"))...),
				fmt.Sprintf("This is story %s of %s. Leave that file as it is.", cmp.Or(id, fmt.Sprint(i+1)), name)),
		}
		e.name = id + " " + e.title
		switch {
		case story.Get("passes").Bool():
			e.status = plan.Done
		case story.Get("blocked").Bool() || story.Get("skipped").Bool():
			e.status = plan.Blocked
		}
		priority[e], hasNeeds = story.Get("priority").Float(), hasNeeds || len(e.needs) > 0
		if !story.Get("priority").Exists() { // A story that nobody has ranked comes last.
			priority[e] = math.Inf(1)
		}
		l.entries = append(l.entries, e)
	}
	slices.SortStableFunc(l.entries, func(a, b *entry) int { return cmp.Compare(priority[a], priority[b]) })
	if !hasNeeds {
		l.runInOrder()
	}
	return l
}

func firstOf(object gjson.Result, keys ...string) gjson.Result {
	for _, key := range keys {
		if value := object.Get(key); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

// texts returns the items of a list, or a single value as a list of one.
func texts(value gjson.Result) (all []string) {
	for _, item := range value.Array() {
		if text := item.String(); text != "" {
			all = append(all, text)
		}
	}
	return all
}
