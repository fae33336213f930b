//go:build e2e

package workspace_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/bloom/action/e2e/kit"
)

const withServers = `
defaults:
  agent: shell
  max_attempts: 1
  setup:
    - node -e 'require("http").createServer((_, reply) => reply.end(process.cwd())).listen(process.env.BLOOM_PORT, "127.0.0.1")' > /dev/null 2>&1 &
    - echo $BLOOM_PORT >> ~/ports; until sh ask.sh; do sleep 0.1; done
  verify: [sh ask.sh]
  instructions: |
    sh ask.sh; touch $BLOOM_TASK ~/began/$BLOOM_TASK
    until [ -e ~/go ]; do sleep 0.1; done
tasks: [{id: a}, {id: b}, {id: c}, {id: d}, {id: e}]
`

// askOwnServer succeeds if the server on the task's port was started in the task's own tree.
const askOwnServer = `node -e 'fetch("http://127.0.0.1:" + process.env.BLOOM_PORT).then(r => r.text()).then(dir => process.exit(dir == process.cwd() ? 0 : 1))' 2> /dev/null`

func TestEachTaskHasItsOwnServerAndNoneIsLeft(t *testing.T) {
	u := kit.NewUser(t)
	dir := u.Repo("app", map[string]string{"tasks.yaml": withServers, "ask.sh": askOwnServer})
	listening := func() (ports []string) {
		for port := range strings.FieldsSeq(u.Run(u.Home, "sort", "-u", "ports")) {
			if connection, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
				connection.Close()
				ports = append(ports, port)
			}
		}
		return ports
	}
	stopMidway := func(signal os.Signal) {
		u.Run(u.Home, "sh", "-c", "rm -rf began; mkdir began")
		run := u.Command(dir, "bloom", "run", "--jobs", "5")
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		u.Run(u.Home, "sh", "-c", "n=0; until [ $(ls began | wc -l) = 5 ]; do [ $((n+=1)) -lt 600 ] || exit; sleep 0.1; done")
		if ports := listening(); len(ports) != 5 {
			t.Fatalf("five tasks have servers on %v", ports)
		}
		_ = run.Process.Signal(signal)
		_ = run.Wait()
	}

	stopMidway(os.Interrupt)
	if ports := listening(); len(ports) > 0 {
		t.Errorf("after Ctrl-C, servers are left on %v", ports)
	}
	stopMidway(os.Kill)
	u.Write("go", "")
	u.Run(dir, "bloom", "run", "--jobs", "5")
	if ports := listening(); len(ports) > 0 {
		t.Errorf("after a kill and the next run, servers are left on %v", ports)
	}
}
