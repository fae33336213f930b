//go:build !linux

package action

import "errors"

func dropRoot(string) (restore func() error, err error) {
	return nil, errors.New("that is for the action's container, on Linux")
}

func makeHome(string) error { return nil }
