package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Duration is a time.Duration that is written as people write it, such as "90m".
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	units := strings.NewReplacer(" ", "", "hours", "h", "hour", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"seconds", "s", "second", "s", "sec", "s")
	parsed, err := time.ParseDuration(units.Replace(strings.ToLower(string(text))))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time; write it with a unit, as in 90s, 45m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	return strings.TrimSuffix(strings.NewReplacer("h0m0s ", "h", "m0s ", "m").Replace(time.Duration(d).String()+" "), " ")
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func isScalar(v reflect.Value) bool {
	_, parses := v.Addr().Interface().(encoding.TextUnmarshaler)
	return parses || v.Kind() == reflect.String || v.Kind() == reflect.Bool || v.CanInt() || v.CanFloat()
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a set of keys and values"
	}
	return fmt.Sprintf("%.40q", node.Value)
}

func (f *File) decodeScalar(node *yaml.Node, v reflect.Value, key string) {
	if text, ok := accidentalPair(node); ok && v.Kind() == reflect.String && strings.HasPrefix(key, itemOf) {
		v.SetString(text)
		return
	}
	if node.Kind != yaml.ScalarNode {
		f.Errorf(node.Line, "%s must be one value, not %s; quote text that starts with a bracket or contains \": \"", key, describe(node))
		return
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") || node.Style == 0 && node.Tag == "!" {
		f.Errorf(node.Line, "%s starts with \"!\", which YAML drops as a tag; put the value in quotes", key)
		return
	}
	if err := setScalar(v, node.Value); err != nil {
		f.Errorf(node.Line, "%s: %v", key, err)
	}
}

// accidentalPair recovers a list item such as `- Errors: are logged`, which YAML takes for a mapping.
func accidentalPair(node *yaml.Node) (string, bool) {
	if node.Kind != yaml.MappingNode || len(node.Content) != 2 {
		return "", false
	}
	name, value := node.Content[0], node.Content[1]
	plain := name.Kind == yaml.ScalarNode && value.Kind == yaml.ScalarNode && name.Style == 0 && value.Style == 0
	return strings.TrimSpace(name.Value + ": " + value.Value), plain && name.Column == node.Column
}

func setScalar(v reflect.Value, text string) error {
	if parser, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText([]byte(strings.TrimSpace(text)))
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		truth, err := ParseBool(text)
		v.SetBool(truth)
		return err
	default:
		return setNumber(v, text)
	}
	return nil
}

// ParseBool reads yes and no in their usual spellings.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func setNumber(v reflect.Value, text string) error {
	digits := strings.NewReplacer("_", "", "$", "").Replace(strings.TrimSpace(text))
	number, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.Abs(number) > 1e15:
		return fmt.Errorf("%q is not a number; write digits with no separators, as in 5000 or 2.5", text)
	case number < 0:
		return errors.New("it cannot be negative")
	case v.CanFloat():
		v.SetFloat(number)
	case number != math.Trunc(number) || strings.HasSuffix(digits, ".000"):
		return fmt.Errorf("%q is not a whole number; write digits with no separators", text)
	default:
		v.SetInt(int64(number))
	}
	return nil
}
