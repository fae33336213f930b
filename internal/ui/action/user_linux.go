package action

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

const nobody = 65534

// dropRoot makes this process, and so every agent, the user who owns the workspace. Git then trusts
// the repository, and later steps can use what is written there. Root's workspace is lent to nobody until restore.
func dropRoot(workspace string) (restore func() error, err error) {
	restore = func() error { return nil }
	info, err := os.Stat(workspace)
	if err != nil || os.Geteuid() != 0 {
		return restore, err
	}
	uid := int(info.Sys().(*syscall.Stat_t).Uid)
	if uid == 0 {
		uid, restore = nobody, func() error {
			return errors.Join(syscall.Setresuid(0, 0, 0), chownAll(workspace, nobody, 0))
		}
		if err := chownAll(workspace, 0, nobody); err != nil {
			return nil, err
		}
	}
	if err := chownAll(os.Getenv("HOME"), 0, uid); err != nil { // `install` has run as root.
		return nil, err
	}
	// Not the workspace's group, which on a runner may open the Docker socket. Root stays
	// as the saved id for restore; a program that is started does not inherit that.
	return restore, errors.Join(syscall.Setgroups(nil), syscall.Setresgid(nobody, nobody, nobody), syscall.Setresuid(uid, uid, 0))
}

// makeHome gives the user that dropRoot will choose a home and a name, without which some agents do not start.
func makeHome(workspace string) error {
	owner, err := os.Stat(workspace)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	uid := cmp.Or(int(owner.Sys().(*syscall.Stat_t).Uid), nobody)
	home := os.Getenv("HOME")
	if info, err := os.Stat(home); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != uid {
		if home, err = os.MkdirTemp("", "home"); err != nil {
			return err
		}
		if err := errors.Join(os.Chown(home, uid, nobody), os.Setenv("HOME", home)); err != nil {
			return err
		}
	}
	if _, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return nil
	}
	users, err := os.OpenFile("/etc/passwd", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(users, "bloom:x:%d:%d::%s:/bin/bash\n", uid, nobody, home)
	return errors.Join(err, users.Close())
}

// chownAll hands one user's files to another. It follows no link.
func chownAll(dir string, from, to int) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != from {
			return err
		}
		return os.Lchown(path, to, -1)
	})
}
