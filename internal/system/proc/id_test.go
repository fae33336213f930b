package proc

import (
	"strings"
	"testing"
)

func TestAMachineIsKnownByItsBootAndNotByItsName(t *testing.T) {
	name, boot, _ := strings.Cut(Self().Host, "/")
	for host, local := range map[string]bool{"renamed/" + boot: true, name + "/another-boot": false, name: false} {
		if got := (ID{Host: host}).Local(); got != local {
			t.Errorf("%s is local: %v", host, got)
		}
	}
}
