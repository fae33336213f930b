//go:build e2e

package forges_test

import "testing"

func TestPageShipsAPullRequestAndShowsAStackOnGitea(t *testing.T) {
	g, remote, token := withRepository(t)
	g.Env = append(g.Env, "GITEA_TOKEN="+token)
	dir := g.Repo("app", map[string]string{
		"bloom.config.yaml": "remote: origin\nforge: {kind: gitea}",
		"tasks.yaml":        "title: Orders\ntasks: [{id: cart, agent: shell, instructions: echo cart >cart.txt}]",
		"stack/tasks.yaml": `defaults: {agent: shell, open_pr: true, stack: true}
tasks: [{id: lower, instructions: echo a >a}, {id: upper, instructions: echo b >b, depends_on: [lower]}]`,
	})
	g.Run(dir, "git", "remote", "add", "origin", remote)
	g.Run(dir, "sh", "-ec", "git push -q -u origin main; bloom run")
	g.Browse(dir, `
		await page.goto(url + '/#view=summary');
		await button('Ship…').click();
		await page.getByLabel('Open a pull request').check();
		await button('Ship').click();
		await sees('#notices', 'Offered 1 task to main');
		await sees('#notices a', '/acme/app/pulls/1');
		await sees('#summary a', '/acme/app/pulls/1');

		shell('bloom run -f stack; test $? = 3');
		await page.goto(url + '/?plan=stack#view=summary');
		await sees('#summary', /#2 lower\s*review this next\s*#3 upper\s*Stacked on lower/);
		await everyScreen({ stack: () => sees('#summary', 'Pull requests') });`)
	pull := g.api("acme", "GET "+repo+"/pulls/1", "")
	if got := pull.Get("title").String() + " from " + pull.Get("head.ref").String() + " is " + pull.Get("state").String(); got != "Orders from bloom/plan/default is open" {
		t.Errorf("the pull request %s", got)
	}
}
