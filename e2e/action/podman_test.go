//go:build e2e

package action_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	baseImage   = "localhost/base"
	actionImage = "localhost/bloom-action"
)

// engine is a podman with a store of its own.
type engine struct {
	t   *testing.T
	dir string
	env []string
}

func newEngine(t *testing.T) *engine {
	if os.Geteuid() != 0 {
		t.Fatal("these tests run containers, which takes root")
	}
	// It is short, for the sake of sockets, and open to the containers' users.
	dir, err := os.MkdirTemp("/tmp", "bloom-pod.")
	if err != nil {
		t.Fatal(err)
	}
	e := &engine{t, dir, []string{
		"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "HOME=" + dir, "W=" + dir,
		"CONTAINERS_CONF=" + dir + "/containers.conf", "CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf",
	}}
	t.Cleanup(func() {
		_, _ = e.try("podman rm --all --force --time 0; umount $W/store/overlay")
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	e.sh(`chmod 755 $W
		printf '[containers]\ndefault_ulimits=["nofile=4096:4096","nproc=4096:4096"]\n' > $CONTAINERS_CONF
		printf '[engine]\nruntime="runc"\nexit_command_delay=1\ntmp_dir="%s/tmp"\nevents_logger="file"\n' $W >> $CONTAINERS_CONF
		printf '[storage]\ndriver="overlay"\ngraphroot="%s/store"\nrunroot="%s/run"\n' $W $W > $CONTAINERS_STORAGE_CONF`)
	return e
}

func (e *engine) command(script string, env ...string) *exec.Cmd {
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = e.dir, slices.Concat(env, e.env)
	return cmd
}

func (e *engine) try(script string, env ...string) (string, error) {
	out, err := e.command(script, env...).CombinedOutput()
	return string(out), err
}

func (e *engine) sh(script string, env ...string) string {
	e.t.Helper()
	out, err := e.try(script, env...)
	if err != nil {
		e.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// build builds the real Dockerfile. With no registry to pull from, its base images are made of this
// machine's git and shell, and Go comes in by mounts, at the paths that its cache knows.
func (e *engine) build() {
	places, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE").Output()
	if err != nil {
		e.t.Fatal(err)
	}
	paths := strings.Split(string(places), "\n")
	e.sh(`mkdir -p root/{etc,root,usr/bin,usr/lib,usr/lib64} && mkdir -m 1777 root/tmp && ln -s usr/{bin,lib,lib64} root/
		printf 'root:x:0:0::/root:/bin/sh\n' > root/etc/passwd
		programs=$(for name in sh bash env cat cp id touch mkdir tail sleep date curl sed basename uname git git-lfs; do echo /usr/bin/$name; done
			echo /usr/lib/git-core/git{,-remote-http})
		install -D -t root/usr/lib/git-core /usr/lib/git-core/git-{submodule,sh-setup,sh-i18n}
		for file in $programs $(ldd $programs | grep -o '/[^ ]* (' | tr -d '(' | sort -u); do install -D $file root/$file; done
		tar -C root -c . | podman import -q -c "ENV PATH=/usr/local/bin:/usr/bin" - $BASE
		tar -C root -c . | podman import -q -c "ENV PATH=$ROOT/bin:/usr/bin" -c "ENV GOMODCACHE=$MODULES" -c "ENV GOCACHE=$CACHE" -c "ENV GOPROXY=off" - $BASE-go
		podman build --pull-never --network=host --layers=false -v $ROOT:$ROOT:ro -v $MODULES:$MODULES:ro -v $CACHE:$CACHE \
			--build-arg BUILD_IMAGE=$BASE-go --build-arg BASE_IMAGE=$BASE -t $IMAGE "$SOURCE"`,
		"ROOT="+paths[0], "MODULES="+paths[1], "CACHE="+paths[2], "BASE="+baseImage, "IMAGE="+actionImage, "SOURCE="+source(e.t))
}

// source is the root of this repository.
func source(t *testing.T) string {
	dir, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
