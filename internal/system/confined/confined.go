// Package confined reads and writes the files of a folder that somebody else controls, such as an agent's work tree.
// No link in the folder can lead a call outside it, and no named pipe can make one wait.
package confined

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Dir is the path of such a folder. The path itself must be one that can be trusted.
type Dir string

// Do calls use with the folder as a root.
func (d Dir) Do(use func(root *os.Root) error) error {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}

// Open opens a regular file for reading.
func (d Dir) Open(name string) (file *os.File, err error) {
	err = d.Do(func(root *os.Root) error {
		file, err = root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		return file, nil
	case info.IsDir():
		err = &fs.PathError{Op: "read", Path: file.Name(), Err: syscall.EISDIR}
	default:
		err = &fs.PathError{Op: "read", Path: file.Name(), Err: errors.New("not a regular file")}
	}
	file.Close()
	return nil, err
}

// ReadFile returns the content of a regular file.
func (d Dir) ReadFile(name string) ([]byte, error) {
	file, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteFile puts a new file at name in one step, and makes its folder if need be. A link at name is replaced, not followed.
func (d Dir) WriteFile(name string, content []byte, mode fs.FileMode) error {
	return d.WriteDated(name, content, mode, time.Time{})
}

// WriteDated is [Dir.WriteFile] for a file that must seem to have been modified at a given time.
func (d Dir) WriteDated(name string, content []byte, mode fs.FileMode, modified time.Time) error {
	return d.Do(func(root *os.Root) error {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		// Git passes over names that end in .lock, so it never takes the draft for a ref.
		draft := filepath.Join(filepath.Dir(name), ".bloom-"+rand.Text()+".lock")
		file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		err = errors.Join(err, file.Close())
		if err == nil && !modified.IsZero() {
			err = root.Chtimes(draft, time.Time{}, modified)
		}
		if err == nil {
			err = root.Rename(draft, name)
		}
		if err != nil {
			_ = root.Remove(draft) // The first error is the one that matters.
		}
		return err
	})
}

// Lstat describes what is at name, which may be a link.
func (d Dir) Lstat(name string) (info fs.FileInfo, err error) {
	err = d.Do(func(root *os.Root) error {
		info, err = root.Lstat(filepath.Clean(name))
		return err
	})
	return info, err
}

// Readlink returns the target of the link at name.
func (d Dir) Readlink(name string) (target string, err error) {
	err = d.Do(func(root *os.Root) error {
		target, err = root.Readlink(filepath.Clean(name))
		return err
	})
	return target, err
}

// Has reports whether there is anything at name.
func (d Dir) Has(name string) bool {
	_, err := d.Lstat(name)
	return err == nil
}

// MkdirAll makes a folder and those above it.
func (d Dir) MkdirAll(name string) error {
	return d.Do(func(root *os.Root) error { return root.MkdirAll(name, 0o777) })
}

// RemoveAll removes whatever is at name.
func (d Dir) RemoveAll(name string) error {
	return d.Do(func(root *os.Root) error { return root.RemoveAll(name) })
}
