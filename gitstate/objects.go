package gitstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/bloom/action/internal/system/git"
)

// These bound the memory of a process that runs for days.
const (
	cachedTrees, cachedObjects = 1024, 512
	largestCached              = 4 << 10
)

// objectReader is the database, or a draft of new objects laid over it.
type objectReader interface {
	read(hash Hash) ([]byte, error)
	tree(hash Hash) ([]object.TreeEntry, error)
}

type objectCache struct {
	db    git.Database
	mu    sync.Mutex
	trees map[Hash][]object.TreeEntry
	// small has commits and records. Every look at a log reads its newest commit and its format again.
	small map[Hash][]byte
}

func (c *objectCache) read(hash Hash) ([]byte, error) {
	c.mu.Lock()
	data, known := c.small[hash]
	c.mu.Unlock()
	if known {
		return slices.Clone(data), nil
	}
	data, err := c.db.ReadObject(hash)
	if err != nil || len(data) > largestCached {
		return data, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.small == nil || len(c.small) >= cachedObjects {
		c.small = map[Hash][]byte{}
	}
	c.small[hash] = slices.Clone(data)
	return data, nil
}

func (c *objectCache) tree(hash Hash) ([]object.TreeEntry, error) {
	c.mu.Lock()
	entries, ok := c.trees[hash]
	c.mu.Unlock()
	if ok || hash == "" {
		return entries, nil
	}
	data, err := c.db.ReadObject(hash)
	if err != nil {
		return nil, err
	}
	var tree object.Tree
	if err := tree.Decode(inMemory(plumbing.TreeObject, data)); err != nil {
		return nil, fmt.Errorf("tree %s is damaged: %w", hash, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trees == nil || len(c.trees) >= cachedTrees {
		c.trees = map[Hash][]object.TreeEntry{}
	}
	c.trees[hash] = tree.Entries
	return tree.Entries, nil
}

// draft collects new objects so that a refused operation writes nothing.
type draft struct {
	base    *objectCache
	objects []git.Object
	data    map[Hash][]byte
	trees   map[Hash][]object.TreeEntry

	beforeUpgrade func() error
	// identity is the user's. Some hosts refuse the commits of strangers, on any ref.
	identity func() (name, email string)
}

func (s *Store) newDraft() *draft {
	return &draft{base: s.objects, data: map[Hash][]byte{}, trees: map[Hash][]object.TreeEntry{}, beforeUpgrade: s.options.BeforeUpgrade, identity: s.db.Identity}
}

func (d *draft) read(hash Hash) ([]byte, error) {
	if data, ok := d.data[hash]; ok {
		return data, nil
	}
	return d.base.read(hash)
}

func (d *draft) tree(hash Hash) ([]object.TreeEntry, error) {
	if entries, ok := d.trees[hash]; ok {
		return entries, nil
	}
	return d.base.tree(hash)
}

func (d *draft) add(kind plumbing.ObjectType, data []byte) Hash {
	hash := Hash(plumbing.ComputeHash(kind, data).String())
	if _, known := d.data[hash]; !known {
		d.data[hash] = data
		d.objects = append(d.objects, git.Object{Hash: hash, Type: kind.String(), Data: data})
	}
	return hash
}

func (d *draft) addTree(entries []object.TreeEntry) (Hash, error) {
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(sortKey(a), sortKey(b)) })
	var encoded encodedObject
	if err := (&object.Tree{Entries: entries}).Encode(&encoded); err != nil {
		return "", err
	}
	hash := d.add(plumbing.TreeObject, encoded.Bytes())
	d.trees[hash] = entries
	return hash, nil
}

// sortKey follows git, which orders a folder as if its name ended in a slash.
func sortKey(entry object.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

// skipCI keeps Bloom's commits from starting workflows where they travel as branches.
const skipCI = "[skip ci]"

func (d *draft) addCommit(tree, parent Hash, actor string, when time.Time, subject, trailers string) (Hash, error) {
	name, email := d.identity()
	author := object.Signature{Name: oneLine(strings.NewReplacer("<", "", ">", "").Replace(actor)), Email: cmp.Or(email, "bloom@localhost"), When: when}
	committer := object.Signature{Name: cmp.Or(name, author.Name), Email: author.Email, When: when}
	commit := object.Commit{
		Author: author, Committer: committer, TreeHash: plumbing.NewHash(string(tree)),
		Message: strings.TrimSpace(oneLine(subject)+"\n\n"+skipCI+"\n\n"+trailers) + "\n",
	}
	if parent != "" {
		commit.ParentHashes = []plumbing.Hash{plumbing.NewHash(string(parent))}
	}
	var encoded encodedObject
	if err := commit.Encode(&encoded); err != nil {
		return "", err
	}
	return d.add(plumbing.CommitObject, encoded.Bytes()), nil
}

type commit struct {
	tree, parent Hash
	message      string
	author       object.Signature
}

func readCommit(objects objectReader, hash Hash) (commit, error) {
	data, err := objects.read(hash)
	if err != nil {
		return commit{}, err
	}
	var decoded object.Commit
	if err := decoded.Decode(inMemory(plumbing.CommitObject, data)); err != nil {
		return commit{}, fmt.Errorf("commit %s is damaged: %w", hash, err)
	}
	c := commit{tree: Hash(decoded.TreeHash.String()), message: decoded.Message, author: decoded.Author}
	if len(decoded.ParentHashes) > 0 {
		c.parent = Hash(decoded.ParentHashes[0].String())
	}
	return c, nil
}

func oneLine(text string) string {
	const limit = 160
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f }), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
