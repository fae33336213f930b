// Package wire sends messages, and open files with them, over the unix sockets that cross the wall of a sandbox.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
)

const (
	// maxMessage is more than any command line with its environment.
	maxMessage = 16 << 20
	maxFiles   = 4
)

// Pair returns the two ends of a new connection: one to use, and one to hand to another process.
func Pair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // A process that started now would inherit them.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "socket")
	ours, err := Conn(os.NewFile(uintptr(ends[0]), "socket"))
	if err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// Conn turns the file of a unix socket into a connection, and closes the file.
func Conn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("not a unix socket")
	}
	return unix, nil
}

// Send writes one message. The receiver gets copies of the files.
func Send[T any](conn *net.UnixConn, message T, files ...*os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd()))
	}
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(descriptors...)
	}
	// One write keeps the other side from hanging up between the length and a short body.
	whole := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	n, _, err := conn.WriteMsgUnix(whole, rights, nil)
	runtime.KeepAlive(files)
	if err == nil && n < len(whole) {
		_, err = conn.Write(whole[n:])
	}
	return err
}

// Receive reads one message. The caller must close the files that come with it.
func Receive[T any](conn *net.UnixConn) (message T, files []*os.File, err error) {
	length, rights := make([]byte, 4), make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsLength, _, _, err := conn.ReadMsgUnix(length, rights)
	if err != nil {
		return message, nil, err
	}
	files = filesIn(rights[:rightsLength])
	if _, err = io.ReadFull(conn, length[n:]); err == nil {
		err = readBody(conn, binary.BigEndian.Uint32(length), &message)
	}
	if err != nil {
		Close(files)
		return message, nil, err
	}
	return message, files, nil
}

func readBody[T any](conn io.Reader, length uint32, message *T) error {
	if length > maxMessage {
		return fmt.Errorf("a message of %d bytes is too long", length)
	}
	body, err := io.ReadAll(io.LimitReader(conn, int64(length)))
	if err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

func filesIn(rights []byte) (files []*os.File) {
	controls, _ := syscall.ParseSocketControlMessage(rights) // The kernel wrote them.
	for _, control := range controls {
		descriptors, _ := syscall.ParseUnixRights(&control) // Other kinds hold no files.
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "received"))
		}
	}
	return files
}

// Close closes files that were received.
func Close(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
