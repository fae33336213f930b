//go:build !linux

package shim

import "errors"

func forbidTracing() error { return errors.ErrUnsupported }
