package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
)

// backlogTask is the front matter of a task of Backlog.md.
type backlogTask struct {
	ID           string   `yaml:"id"`
	Title        string   `yaml:"title"`
	Status       string   `yaml:"status"`
	Dependencies []string `yaml:"dependencies"`
	Parent       string   `yaml:"parent_task_id"`
}

var (
	frontMatterPattern = lazyPattern(`(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\z)(.*)`)
	// peoplePattern matches the keys in which the tool accepts "@name" without quotes, which is not YAML.
	peoplePattern    = lazyPattern(`(?m)^(?:assignee|reporter):.*(?:\n[ \t-].*)*`)
	criterionPattern = lazyPattern(`^#\d+\s+`)
	digitsPattern    = lazyPattern(`\d+`)
)

var errNoID = errors.New("it has no id")

// backlogRoot returns the folder of a backlog, given that or its tasks folder. It returns "" for anything else.
func backlogRoot(files fs.FS, name string) string {
	if path.Base(name) == "tasks" {
		name = path.Dir(name)
	}
	tasks, _ := fs.ReadDir(files, path.Join(name, "tasks")) // What cannot be listed is no backlog.
	if slices.ContainsFunc(tasks, func(file fs.DirEntry) bool {
		return strings.Contains(file.Name(), " - ") && path.Ext(file.Name()) == ".md"
	}) {
		return name
	}
	return ""
}

type backlogConfig struct {
	Name     string   `yaml:"project_name"`
	Statuses []string `yaml:"statuses"`
}

// readBacklogConfig reads the first of the tool's two places for its settings that exists.
func readBacklogConfig(files *source, root string) (config backlogConfig, err error) {
	for _, name := range []string{path.Join(root, "../backlog.config.yml"), path.Join(root, "config.yml")} {
		text, err := files.text(name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
			continue
		} else if err != nil {
			return config, err
		}
		if err := yaml.Unmarshal(text, &config); err != nil {
			return config, fmt.Errorf("%s: %w", name, err)
		}
		break
	}
	return config, nil
}

func readBacklog(files *source, root string) (*list, error) {
	l := &list{format: "Backlog.md"}
	config, err := readBacklogConfig(files, root)
	if err != nil {
		return nil, err
	}
	l.title = config.Name
	finished := ""
	if len(config.Statuses) > 0 {
		finished = config.Statuses[len(config.Statuses)-1]
	}
	for _, folder := range []string{"tasks", "completed"} {
		found, _ := fs.ReadDir(files, path.Join(root, folder)) // There need be no completed ones.
		for _, file := range found {
			if file.IsDir() || !strings.EqualFold(path.Ext(file.Name()), ".md") {
				continue
			}
			if err := l.addBacklogTask(files, path.Join(root, folder, file.Name()), finished); err != nil {
				return nil, err
			}
		}
	}
	if drafts, _ := fs.ReadDir(files, path.Join(root, "drafts")); len(drafts) > 0 {
		l.leaveOut("the drafts in %s", path.Join(root, "drafts"))
	}
	slices.SortStableFunc(l.entries, func(a, b *entry) int { return slices.Compare(numbersOf(a.key), numbersOf(b.key)) })
	keyOf := backlogKeys(l.entries)
	for _, e := range l.entries {
		e.parent = keyOf(e.parent)
		for i, need := range e.needs {
			e.needs[i] = keyOf(need)
		}
	}
	return l, nil
}

func (l *list) addBacklogTask(files *source, name, finished string) error {
	l.read++
	text, err := files.text(name)
	if err != nil {
		return err
	}
	parts := frontMatterPattern().FindSubmatch(text)
	if parts == nil {
		l.leaveOut("%s, which has no front matter", name)
		return nil
	}
	var task backlogTask
	if err := yaml.Unmarshal(peoplePattern().ReplaceAll(parts[1], nil), &task); err != nil || task.ID == "" {
		l.leaveOut("%s, whose front matter cannot be read: %v", name, cmp.Or(err, errNoID))
		return nil
	}
	e := &entry{key: task.ID, name: task.ID, title: task.Title, needs: task.Dependencies, parent: task.Parent, status: statusOf(task.Status)}
	if path.Base(path.Dir(name)) == "completed" || e.status == "" && finished != "" && strings.EqualFold(task.Status, finished) {
		e.status = plan.Done
	}
	body, err := parseOutline(name, parts[2])
	if err != nil {
		return err
	}
	var description []string
	for _, s := range body.sections {
		switch heading := strings.ToLower(s.heading); {
		case heading == "description" || heading == "":
			description = append(description, s.prose)
		case strings.HasPrefix(heading, "acceptance criteria"):
			for _, box := range s.boxes {
				e.criteria = append(e.criteria, criterionPattern().ReplaceAllString(box.text, ""))
			}
		}
	}
	e.instructions = paragraphs(append(description, "Read the whole task in "+name)...)
	l.entries = append(l.entries, e)
	return nil
}

// backlogKeys returns a function that finds the id of the task that a reference means. The two may differ in case, zeros and prefix.
func backlogKeys(entries []*entry) func(reference string) string {
	byName, byNumber := map[string]string{}, map[string]string{}
	for _, e := range slices.Backward(entries) {
		byName[strings.ToLower(e.key)] = e.key
		if numbers := numbersOf(e.key); len(numbers) > 0 {
			byNumber[fmt.Sprint(numbers)] = e.key
		}
	}
	return func(reference string) string {
		return cmp.Or(byName[strings.ToLower(reference)], byNumber[fmt.Sprint(numbersOf(reference))], reference)
	}
}

func numbersOf(id string) (numbers []int) {
	for _, digits := range digitsPattern().FindAllString(id, -1) {
		n, _ := strconv.Atoi(digits) // A number that is too large sorts last.
		numbers = append(numbers, n)
	}
	return numbers
}
