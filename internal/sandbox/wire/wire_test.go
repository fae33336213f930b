package wire

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestAMessageArrivesWithItsFiles(t *testing.T) {
	sender, file, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	defer sender.Close()
	receiver, connErr := Conn(file)
	read, write, pipeErr := os.Pipe()
	if connErr != nil || pipeErr != nil {
		t.Fatal(connErr, pipeErr)
	}
	defer receiver.Close()
	long := strings.Repeat("more than a socket holds ", 50_000)
	go func() {
		_ = Send(sender, long, write)
		write.Close()
		_, _ = sender.Write([]byte{0xff, 0xff, 0xff, 0xff})
	}()
	message, files, err := Receive[string](receiver)
	if err != nil || message != long || len(files) != 1 {
		t.Fatalf("got %d bytes and %d files: %v", len(message), len(files), err)
	}
	_, _ = io.WriteString(files[0], "through the copy")
	Close(files)
	if got, _ := io.ReadAll(read); string(got) != "through the copy" {
		t.Errorf("the pipe gave %q", got)
	}
	if _, _, err := Receive[string](receiver); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("a length of 4 GB gave %v", err)
	}
}
