package remedy_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/bloom/action/internal/text/remedy"
)

func TestOnlyTheAdviceIsReworded(t *testing.T) {
	keep := remedy.Flag{Name: "--keep", Advice: "use --keep"}
	for want, err := range map[string]error{
		"it is merged; press --keep":          fmt.Errorf("it is merged; %w", keep),
		"a: press --keep. Nothing changed":    fmt.Errorf("a: %w", fmt.Errorf("%w. Nothing changed", keep)),
		`"use --keep" failed; press --keep`:   fmt.Errorf("%q failed; %w", "use --keep", keep),
		"the agent has written to use --keep": errors.New("the agent has written to use --keep"),
	} {
		if got := remedy.Reword(err, func(name string) string { return "press " + name }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
