package gitstate

import (
	"bytes"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

func inMemory(kind plumbing.ObjectType, data []byte) *plumbing.MemoryObject {
	object := &plumbing.MemoryObject{}
	object.SetType(kind)
	_, _ = object.Write(data)
	return object
}

// encodedObject receives what go-git encodes and, unlike its own type, gives the bytes back.
type encodedObject struct {
	plumbing.MemoryObject
	content bytes.Buffer
}

func (o *encodedObject) Writer() (io.WriteCloser, error) { return o, nil }
func (o *encodedObject) Write(p []byte) (int, error)     { return o.content.Write(p) }
func (o *encodedObject) Bytes() []byte                   { return o.content.Bytes() }
