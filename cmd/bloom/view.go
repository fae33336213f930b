package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/bloom/action/internal/project"

	"github.com/bloom/action/internal/ui/diagram"
	"github.com/bloom/action/internal/ui/web"
	"github.com/bloom/action/internal/view"
)

const usualPort = 3000

type viewCmd struct {
	Port   *uint16 `placeholder:"N" help:"The port on 127.0.0.1. By default 3000, or any free one if that is taken."`
	NoOpen bool    `help:"Do not open a browser."`
	Format string  `enum:"mermaid,dot," default:"" placeholder:"FORMAT" help:"Print the graph as mermaid or dot, and serve nothing."`
}

func (*viewCmd) Help() string {
	return "The page follows every plan and job wherever it runs, and needs no network.\n\n" + example("bloom view", "bloom view --format dot | dot -Tsvg >plan.svg")
}

func (c *viewCmd) Run(ctx context.Context, a *app) error {
	if a.JSON && c.Format != "" {
		return usageError{errors.New("--format and --json do not go together")}
	}
	plan, err := a.overview(ctx)
	name := "every plan and job"
	switch {
	case c.Format == "" && a.hasOtherWork(ctx, err):
	case err != nil:
		return err
	case c.Format == "mermaid":
		return a.printf("%s", diagram.Mermaid(plan))
	case c.Format == "dot":
		return a.printf("%s", diagram.Dot(plan))
	default:
		name = plan.Name()
	}
	server, err := c.listen(ctx)
	if err != nil {
		return err
	}
	url := server.URL()
	if err := report(a, struct {
		URL string `json:"url"`
	}{url}, "Showing %s at %s; Ctrl+C ends it", name, url); err != nil {
		return err
	}
	if !c.NoOpen && a.interactive() {
		defer openBrowser(url)()
	}
	return server.Serve(ctx, a.project)
}

// hasOtherWork reports whether a failure to open the nearest plan only means that none is nearest, while there are plans or jobs.
func (a *app) hasOtherWork(ctx context.Context, failure error) bool {
	if !errors.Is(failure, project.ErrSeveralPlans) && !errors.Is(failure, project.ErrNoPlan) || a.File != "" {
		return false
	}
	all, err := view.All(ctx, a.project.Workspace, nil)
	return err == nil && len(all.Entries) > 0
}

func (a *app) overview(ctx context.Context) (*view.Plan, error) {
	if _, err := a.board(ctx); err != nil {
		return nil, err
	}
	return view.Of(ctx, a.project)
}

func (c *viewCmd) listen(ctx context.Context) (*web.Server, error) {
	server, err := web.Listen(ctx, *cmp.Or(c.Port, new(uint16(usualPort))))
	switch {
	case !errors.Is(err, syscall.EADDRINUSE):
		return server, err
	case c.Port == nil:
		return web.Listen(ctx, 0)
	}
	return nil, fmt.Errorf("port %d is taken; choose another with --port, or leave the flag out", *c.Port)
}

// openBrowser may fail in silence, since the address has been printed. Other users can see a
// command line, so the browser is given a private file that leads to the address.
func openBrowser(url string) (removeFile func()) {
	page, err := os.CreateTemp("", "bloom-view-*.html")
	if err != nil {
		return func() {}
	}
	fmt.Fprintf(page, `<!doctype html><meta name="referrer" content="no-referrer"><meta http-equiv="refresh" content="0; url=%s/"><a href="%[1]s/">Bloom</a>`, url)
	page.Close()
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	browser := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), page.Name())
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl+C here must not close it.
	go func() { _ = browser.Run() }()
	return func() { _ = os.Remove(page.Name()) }
}
