package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"
)

func TestSchemaHasTheKeysAndValuesOfTheCode(t *testing.T) {
	for path, written := range map[string]reflect.Type{
		"properties":                      reflect.TypeFor[writtenPlan](),
		"properties.git.properties":       reflect.TypeFor[GitSettings](),
		"definitions.taskKeys.properties": reflect.TypeFor[writtenTask](),
		"definitions.step.properties":     reflect.TypeFor[Step](),
		"definitions.sandbox.properties":  reflect.TypeFor[Sandbox](),
		"definitions.guard.properties":    reflect.TypeFor[Guard](),
		"definitions.secrets.properties":  reflect.TypeFor[Secrets](),
		"definitions.tests.properties":    reflect.TypeFor[Tests](),
		"definitions.budget.properties":   reflect.TypeFor[Budget](),
	} {
		described := gjson.Get(Schema, path).Map()
		for _, field := range reflect.VisibleFields(written) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if key == "" || key == "-" {
				continue
			}
			if described[key].Get("description").String() == "" {
				t.Errorf("%s does not describe %s", path, key)
			}
			if (field.Type == reflect.TypeFor[bool]() || field.Type == reflect.TypeFor[*bool]()) != (described[key].Get("type").String() == "boolean") ||
				(field.Type == reflect.TypeFor[[]string]()) != strings.Contains(described[key].Raw, "/texts") {
				t.Errorf("%s.%s is a %s in the code", path, key, field.Type)
			}
			delete(described, key)
		}
		if len(described) > 0 {
			t.Errorf("%s has keys that the code does not read: %v", path, slices.Sorted(maps.Keys(described)))
		}
	}
	for path, want := range map[string]string{
		"taskKeys.properties.status.enum":          fmt.Sprint(Statuses),
		"step.properties.status.enum":              fmt.Sprint([]StepStatus{StepPending, StepInProgress, StepDone}),
		"taskKeys.properties.max_attempts.default": fmt.Sprint(DefaultMaxAttempts),
		"taskKeys.properties.timeout.default":      fmt.Sprintf("%.0fm", DefaultTimeout.Minutes()),
	} {
		if got := fmt.Sprint(gjson.Get(Schema, "definitions."+path).Value()); got != want {
			t.Errorf("%s is %s, and in the code %s", path, got, want)
		}
	}
}

func TestSchemaAndParserAgree(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("tasks.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("tasks.json")
	for text, valid := range map[string]bool{
		`tasks: []`: true,
		`{plan_id: 7, git: {push_to_remote: true}, budget: {usd: 2.5, time: 1h30m}, x-shared: 1, defaults: {verify: make},
		  tasks: [{id: 1.10, phase: "Phase 2", vars: {n: 1}, timeout: 90 minutes, steps: [{instruction: go}], subtasks: [{id: b}]}]}`: true,
		`title: No tasks`:                           false,
		`tasks: [{title: No id}]`:                   false,
		`tasks: [{id: a, dependson: [b]}]`:          false,
		`tasks: [{id: a, status: finished}]`:        false,
		`tasks: [{id: a, max_attempts: 0}]`:         false,
		`tasks: [{id: a, timeout: 60}]`:             false,
		`tasks: [{id: a, budget: {usd: -1}}]`:       false,
		`tasks: [{id: a, steps: [{id: a.1}]}]`:      false,
		`tasks: [{id: a, subtasks: [{title: Hm}]}]`: false,
		`{defaults: {id: a}, tasks: []}`:            false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		asJSON, _ := json.Marshal(value)
		value, _ = jsonschema.UnmarshalJSON(strings.NewReader(string(asJSON)))
		schemaErr, problems := schema.Validate(value), Parse("tasks.yaml", []byte(text)).Problems()
		if (schemaErr == nil) != valid || (len(problems) == 0) != valid {
			t.Errorf("%s\nthe schema says: %v\nthe parser says: %v", text, schemaErr, problems)
		}
	}
}
