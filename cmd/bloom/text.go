package main

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
)

// textMark, which no argument can hold, hides the dash of a sentence from kong.
const textMark = "\x00"

// markText keeps "- a bullet" and "--force is needed" from being taken for flags, since no flag's name has a space.
func markText(args []string) []string {
	marked := slices.Clone(args)
	for i, arg := range marked {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") && strings.ContainsFunc(name, unicode.IsSpace) {
			marked[i] = textMark + arg
		}
	}
	return marked
}

func unmarkText(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	err := ctx.Scan.PopValueInto("string", &text)
	target.SetString(strings.TrimPrefix(text, textMark))
	return err
}
