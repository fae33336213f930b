// The scenarios of the browser tests. e2e/kit/browser.mjs opens the page, and defines what is not defined here.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';

const node = (id, state = 'node') => page.locator(`.${state}[data-task="${id}"]`);
const release = (task) => writeFileSync(`${process.env.HOME}/${task}`, '');
const file = (path, tab = page) => tab.locator('.file', { has: tab.locator('summary', { hasText: path }) });
const link = (name) => page.getByRole('link', { name });
const shown = (id) => JSON.parse(shell(`bloom show ${id} --json`));
const closed = () => page.locator('#panel').waitFor({ state: 'hidden' });
const camera = () => page.locator('#canvas').evaluate((canvas) => canvas.style.transform);

const scenarios = {
  async run() {
    await node('build', 'running').click();
    await sees('#panel h2', '<script>window.hacked = 1</script>');
    assert.equal(await page.locator('#edges .critical').count(), 2);
    await button('Log').click();
    await sees('#panel .line', '<img src=x onerror=');
    await button('Prompt').click();
    await sees('#panel pre', 'seq 200');

    // What is being typed outlasts an update.
    await page.getByLabel('Message the agent').fill('Half a thought');
    release('build');
    await node('review', 'asking').waitFor();
    await sees('#panel form:visible', 'It finished before you sent this');
    assert.equal(await page.getByLabel('Message the agent').inputValue(), 'Half a thought');
    await button('Yes').click();
    await node('ship', 'done').waitFor();
    await page.locator('.question').waitFor({ state: 'detached' });

    release('flaky');
    await node('flaky', 'blocked').click();
    await button('Retry').click();
    await sees('#totals', '4 of 4');

    // The keyboard alone reaches a task, and comes back.
    await node('build').focus();
    await page.keyboard.press('ArrowRight');
    await page.keyboard.press('Enter');
    await sees('#panel h2', 'Ship it?');
    await page.keyboard.press('Escape');
    await closed();

    await page.getByRole('link', { name: 'Timeline' }).click();
    await sees('#timeline a', 'Fail at first');
    assert.deepEqual(await page.locator('#timeline a', { hasText: 'Fail at first' }).locator('.track i').evaluateAll((bars) => bars.map((bar) => bar.className)), ['blocked', 'done']);

    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await ground();
    await page.emulateMedia({ colorScheme: 'dark' });
    assert.notEqual(await ground(), light);
    await button('Switch between light and dark').click();
    assert.equal(await ground(), light);

    // The plan is done, so its prompt is archived.
    await page.getByRole('link', { name: 'Prompts' }).click();
    await sees('#prompt .removed', 'Be <b>brief</b>.');
    await sees('#prompt .added', 'Be kind.');
    await sees('#prompt .notice', 'Archived');
    await page.getByRole('link', { name: /^fix-bug/ }).click();
    await button('Deploy').click();
    await sees('#toast', 'fix-bug.prompt.md');
    assert.equal(await page.evaluate(() => window.hacked), undefined);
  },

  async laidOut() {
    const began = performance.now();
    await node('t999').waitFor({ state: 'attached' });
    console.log(`laid out in ${Math.round(performance.now() - began)} ms`);
    const corners = await page.locator('.node').evaluateAll((nodes) => nodes.map((n) => [n.offsetLeft, n.offsetTop, n.offsetWidth, n.offsetHeight]));
    assert.equal(corners.length, 1000);
    assert.ok(corners.every(([x, y, width, height], i) => corners.slice(0, i).every(([ox, oy]) => Math.abs(x - ox) >= width || Math.abs(y - oy) >= height)), 'tasks overlap');
  },

  async large() {
    await scenarios.laidOut();
    for (const move of [() => page.keyboard.press('0'), () => page.keyboard.press('+'), async () => {
      await page.mouse.move(600, 400);
      await page.mouse.down();
      await page.mouse.move(500, 300, { steps: 5 });
      await page.mouse.up();
    }]) {
      const before = await camera();
      await move();
      assert.notEqual(await camera(), before);
    }

    await page.keyboard.press('/');
    await page.keyboard.type('t777');
    await sees('#matches', '1 of 1000');
    await page.keyboard.press('Enter');
    await sees('#panel h2', 'Task number 777');
    const { x, y, width } = await node('t777').boundingBox();
    assert.ok(x > 0 && x < 1280 && y > 0 && y < 800 && width > 100, 'the task that was found cannot be read');

    // One Esc closes the panel, also from the search box, and the graph stays where it is.
    await page.keyboard.press('Escape');
    await closed();
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    assert.deepEqual((await node('t777').boundingBox()).x, x);

    await page.getByLabel('Search tasks').fill('number 77');
    await sees('#matches', '19 of 1000');
    assert.equal(await page.locator('#results a').count(), 19);
    await page.locator('#results a', { hasText: 't977' }).click();
    await sees('#panel h2', 'Task number 977');
    await page.getByLabel('Search tasks').fill('');
    await page.locator('#filters button.ready').click();
    await sees('#matches', '75 of 1000');
    assert.equal(await page.locator('#results a').count(), 75);
  },

  async placeInALargePlan() {
    await node('t999').waitFor({ state: 'attached' });
    await page.evaluate(() => (location.hash = 'task=t500'));
    await sees('#panel h2', 't500');
    await button('Close').click();
    await closed();
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    const { x } = await node('t500').boundingBox();
    assert.ok(x > 0 && x < 1280, 'the task is out of sight');
  },

  async questions() {
    const ask = (text, flags = '') => shell(`bloom ask me "${text}" ${flags}`);
    const answers = () => JSON.parse(shell('bloom questions --all --json')).map((question) => question.answer);
    ask('First?', '--type yes_no');
    ask('Second?', '--type yes_no');
    await sees('.question', 'Second?');
    await page.getByLabel('A remark').first().fill('No rush');
    await page.keyboard.press('Enter');
    await sees('#toast', 'Press Yes or No');
    await page.getByLabel('A remark').first().fill('');
    const { x, y } = await button('Yes').first().boundingBox();
    await page.mouse.click(x + 9, y + 9);
    await page.locator('.question', { hasText: 'First?' }).waitFor({ state: 'detached' });
    const second = await button('Yes').boundingBox();
    await page.mouse.move(second.x + 9, second.y + 9);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await button('No').click();
    await sees('#toast', 'Answered: No');
    assert.deepEqual(answers(), ['yes', 'no']);

    await page.locator('.question').waitFor({ state: 'detached' });
    ask('$(seq 100)');
    const [answer, strip] = [await button('Answer').boundingBox(), await page.locator('#questions').boundingBox()];
    assert.ok(answer.y + answer.height <= strip.y + strip.height, 'a long question hides its button');
    await page.getByLabel('Your answer').fill('one\ntwo');
    await page.keyboard.press('Shift+Enter');
    await page.keyboard.type('three');
    await page.keyboard.press('Enter');
    await sees('#toast', 'Answered: one');
    assert.equal(answers()[2], 'one\ntwo\nthree');

    ask('About flaky?', `--task flaky --choices ${'long_'.repeat(20)},short`);
    await everyScreen({ choices: () => sees('.question', 'About flaky?') });
    shell('bloom done flaky');
    await page.locator('.question', { hasText: 'About flaky?' }).waitFor({ state: 'detached' });
  },

  async messages() {
    await node('ship').click();
    await page.getByLabel('Message the agent').fill('Use the cache');
    await button('Send').dblclick();
    await sees('#toast', 'No agent is working on ship');
    await sees('#panel li', /Use the cache.*not read yet/);
    assert.equal(JSON.parse(shell('bloom interject list --json')).length, 1);

    page.on('dialog', (dialog) => dialog.accept());
    await button('Stop').click();
    await node('ship', 'blocked').waitFor();

    shell('echo "# An edit" >>tasks.yaml');
    await sees('#notices', 'tasks.yaml has edits that are not applied');
    await sees('#totals', /Agent time.* of 2h/);
  },

  async offline() {
    await node('ship').click();
    shell('mv ~/remote.git ~/away.git');
    await sees('#notices', 'The remote cannot be reached');
    page.on('dialog', (dialog) => dialog.accept());
    await button('Stop').click();
    await sees('#toast', 'Queued in this clone');
    await sees('#notices', '1 change is queued');
    shell('mv ~/away.git ~/remote.git');
    await page.locator('#notices p').waitFor({ state: 'detached' });
    assert.match(shell('git clone -q ~/remote.git ~/other && cd ~/other && bloom show ship'), /blocked/);
  },

  async attempts() {
    await node('build', 'running').click();
    await sees('#panel li', /1\. running \d+:\d\d · .*shell on \S+/);
    page.on('dialog', (dialog) => dialog.accept());
    await button('Stop').click();
    await sees('#panel li', '1. stopped');
    await button('Retry').click();
    await sees('#panel li', '2. running');
    await sees('#panel form', 'A message runs this script again');

    await button('Log').click();
    await page.getByLabel('Attempt').selectOption('1');
    await sees('#panel .line', 'attempt 1');
    await page.getByLabel('Attempt').selectOption('2');
    await sees('#panel .line', 'attempt 2');

    // A log that grows holds still for a reader who has scrolled back.
    release('flood');
    await sees('#panel .body', 'bloom logs has the rest');
    await page.locator('#panel .body').evaluate((body) => body.scrollTo(0, 500));
    await button('Follow the end').waitFor();
    const before = await page.locator('#panel .body').innerText();
    await page.waitForTimeout(2500);
    assert.equal(await page.locator('#panel .body').innerText(), before);
    await button('Follow the end').click();
    await page.waitForFunction((text) => document.querySelector('#panel .body').innerText !== text, before);

    // Replies that take longer than the page's own updates still arrive.
    await page.route('**/api/task?*', (route) => setTimeout(() => route.continue().catch(() => {}), 1500));
    await button('Details').click();
    await sees('#panel h3', 'Instructions');

    process.kill(JSON.parse(shell('bloom show build --json')).claim.runner.pid, 'SIGKILL');
    release('build');
    await sees('#panel li', '2. lost its runner');
    await page.getByRole('link', { name: 'Timeline' }).click();
    await sees('#timeline .axis', /\d+:\d\d.*Machine.*Cost/);
  },

  async manyTabs() {
    for (let i = 0; i < 8; i++) {
      const tab = await context.newPage();
      await tab.goto(`${url}/#task=ship`);
      await tab.locator('#panel h3', { hasText: 'Instructions' }).waitFor();
    }
    shell('bloom block ship');
    for (const tab of context.pages()) await tab.locator('.blocked[data-task="ship"]').waitFor({ state: 'attached' });
  },

  async narrow() {
    await page.setViewportSize({ width: 400, height: 700 });
    await node('build').focus();
    await page.keyboard.press('Enter');
    await sees('#panel h3', 'Instructions');
    for (let i = 0; i < 20; i++) {
      assert.ok(await page.evaluate(() => !document.querySelector('main').contains(document.activeElement)), 'the focus is under the panel');
      await page.keyboard.press('Tab');
    }
    await page.getByLabel('Message the agent').fill('Half a thought');
    await page.keyboard.press('Escape');
    await closed();
    assert.equal(await page.evaluate(() => document.activeElement.dataset.task), 'build');
    await page.keyboard.press('Enter');
    assert.equal(await page.getByLabel('Message the agent').inputValue(), 'Half a thought');
  },

  async review() {
    await sees('#summary li', /bloom.plan.default.*Up to date with main.*6 files/);
    await sees('.question', /review asks.*Ready for the release\?/);
    await screenshot('summary');
    await page.goto(`${url}/#task=refunds`);
    await sees('#panel h3', 'Attempts');
    await node('review', 'asking').waitFor();
    await screenshot('web');

    // A checkpoint shows the work that it is about.
    await button('See the work').click();
    await sees('#tree', /refunds.*order.go.*endpoint.*routes.go/);
    assert.equal(await page.locator('.file').count(), 3);
    await file('routes.go').locator('.added .hljs-comment', { hasText: 'Not <b>cached</b>.' }).waitFor();

    await page.getByLabel('Whose changes').selectOption('assets');
    await sees('.file', /NOTES.md → docs.orders.md.*renamed.*Its content is the same/);
    await sees('.file', /flow.png.*binary/);
    await button('Show them').click();
    await button('Comment on line 5000').waitFor({ state: 'attached' });

    // Comments on the plan's diff outlast a reload and a change of layout, and go together to the task that wrote the file.
    shell('bloom done review');
    await page.getByLabel('Whose changes').selectOption('');
    await page.getByTitle('internal/orders/order.go').click();
    await file('order.go').getByLabel('Comment on line 24').click();
    await page.keyboard.type('Keep Total as the amount charged, and add Balance for this.');
    await file('refund.go').getByLabel('Comment on line 7').click();
    await page.keyboard.type('A negative amount passes this check.');
    await page.reload();
    await button('Split').click();
    await page.getByTitle('internal/orders/order.go').click();
    assert.match(await file('order.go').getByLabel('Comment', { exact: true }).inputValue(), /^Keep Total/);
    await sees('.split', /total := 0.*total := -o.Refunded/);
    await sees('.added mark', '-');
    await screenshot('review');
    await file('order.go').getByRole('button', { name: 'Whole file' }).click();
    await sees('.split', 'Package orders keeps');

    await button('Send 2 comments').click();
    await screenshot('confirm');
    await sees('dialog', 'for changes?');
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    assert.equal(JSON.parse(shell('bloom show refunds --json')).status, 'done');
    await button('Send 2 comments').click();
    await button('Send review').click();
    await sees('#toast', 'refunds is a script and does not run again');
    await page.locator('.comment').first().waitFor({ state: 'detached' });
    const { instructions: text, agent } = JSON.parse(shell('bloom show amend-work-of-refunds --json'));
    assert.notEqual(agent, 'shell');
    assert.equal(JSON.parse(shell('bloom show refunds --json')).status, 'done');
    assert.match(text, /order.go:24\s+> total := -o.Refunded\s+Keep Total[^]*refund.go:7[^]*A negative amount/);
  },

  async approval() {
    await page.goto(`${url}/#task=good`);
    await button('Review').click();
    await button('Approve…').click();
    await button('Approve').click();
    await sees('#toast', 'Approved good');
    await page.getByRole('link', { name: 'Summary' }).click();
    await page.locator('#summary li', { hasText: 'Poor work' }).locator('.changes').first().click();
    await button('Reject…').click();
    await page.getByLabel('What is wrong?').fill('Not like that');
    await page.reload(); // The reason outlasts its dialog.
    await button('Reject…').click();
    await button('Reject').click();
    await sees('#toast', 'Rejected poor');
  },

  async verdicts() {
    const onMain = () => shell('git ls-tree -r --name-only main');
    await page.locator('#summary li', { hasText: 'Refund part' }).locator('.changes').click();
    await button('Reject…').click();
    await sees('dialog', /refunds: would be taken off bloom.plan.default.*endpoint: would be taken off/);
    await page.getByLabel('What is wrong?').fill('Refunds need a ledger.');
    await screenshot('reject');
    await button('Reject').dblclick();
    await sees('#toast', 'Rejected refunds');
    assert.equal(shell('git log --oneline --grep=Bloom-Rejected bloom/plan/default').match(/^\w+ /gm).length, 1);
    assert.equal(shell('git diff main bloom/plan/default -- internal'), '');

    await page.getByRole('link', { name: 'Summary' }).click();
    await sees('#summary li', /bloom.plan.default.*3 files/);
    await button('Ship…').click();
    await sees('dialog', '3 tasks are not done');
    await page.getByLabel('Squash').check();
    await screenshot('ship');
    assert.doesNotMatch(onMain(), /prices.csv/);
    await button('Ship').click();
    await sees('#notices', 'Shipped 1 task to main');
    assert.match(onMain(), /prices.csv/);
    assert.doesNotMatch(onMain(), /refund.go/);
    await sees('#summary li', 'main has all of its work');
  },

  async prompts() {
    shell('echo "My own way." | bloom prompt store fix-bug --file -');
    await page.getByRole('link', { name: 'Prompts' }).click();
    await sees('#prompt pre', 'My own way.');
    await sees('#prompt .facts', 'Not in this clone');
    await button('Deploy v1').click();
    await sees('#prompt .facts', 'plan-default-fix-bug.prompt.md v1');
    await page.getByRole('link', { name: /^fix-bug built-in/ }).click();
    await sees('#prompt pre', 'bugDescription');
    await page.goto(`${url}/#view=prompts&prompt=nothing`);
    await sees('#prompt', 'There is no prompt called nothing.');
  },

  async repository() {
    await sees('#entries li', /backend.*1 of 1 done.*done$/s);
    await sees('#entries li', /frontend.*0 of 3 done.*asking$/s);
    assert.equal(await page.locator('#entries li').count(), 6);
    await until(async () => (await page.title()).startsWith('(4) '));
    await everyScreen({ all: () => sees('#needs', 'waits for your review') });

    await page.locator('#all .question', { hasText: 'Which colour?' }).getByLabel('Your answer').fill('Green');
    await page.keyboard.press('Enter');
    await sees('#toast', 'Answered: Green');
    await button('Retry').click();
    await sees('#toast', 'broken is ready again');
    await until(async () => (await page.title()).startsWith('(2) '));

    await link('Review').click();
    await sees('#tree', 'page.txt');
    assert.match(page.url(), /\?plan=frontend#view=review&task=page$/);
    await link('All work').click();
    await link(/^backend/).click();
    await sees('#summary', 'bloom/plan/backend');

    shell('mkdir torn; echo "tasks: [" >torn/tasks.yaml');
    await page.reload();
    await sees('#summary li', 'torn/tasks.yaml');
    assert.equal(await link('torn').count(), 0);
  },

  async besideOtherPlans() {
    await sees('#all #entries', 'frontend');
    await link('Summary').click();
    await sees('h1', 'backend');
  },

  async drafts() {
    const boxes = (tab = page) => tab.getByLabel('Comment', { exact: true });
    const texts = (tab) => boxes(tab).evaluateAll((all) => all.map((box) => box.value).sort());
    const saved = async () => (await (await fetch(`${url}/api/drafts`)).json()).map(({ text }) => text).sort();
    await page.goto(`${url}/#view=review`);
    await button('Whole file').click();
    await button('Comment on line 35').last().waitFor();
    for (const [line, text] of [[20, 'Follows'], [21, 'Outdated'], [35, 'Folded'], [19, 'Discarded']]) {
      await button(`Comment on line ${line}`).last().click();
      await page.keyboard.type(text);
    }
    await until(async () => (await saved()).length === 4);

    shell('bloom run --task second; true');
    await page.reload();
    await page.locator('.unified:has([aria-label="Comment on line 23"]) + .comment').waitFor();
    await sees('.aside .comment', /list.txt:21\s*outdated\s*twenty-one/);
    await sees('details .aside .comment', /list.txt:38\s*35/);
    await everyScreen({ drafts: () => sees('.comment', 'outdated') });
    await page.locator('.unified:has([aria-label="Comment on line 22"]) + .comment').getByText('Discard').click();

    // Two tabs that change the same draft keep both texts.
    const other = await context.newPage();
    await other.goto(`${url}/#view=review&task=first`);
    await other.locator('.unified:has([aria-label="Comment on line 21"]) + .comment').waitFor();
    await until(async () => (await texts(other)).length === 3);
    await other.route('**/api/drafts?*', (route) => route.request().method() === 'GET' || route.continue());
    await page.locator('.block .comment textarea').fill('Follows here');
    await until(async () => (await saved()).includes('Follows here'));
    await other.locator('.unified:has([aria-label="Comment on line 20"]) + .comment textarea').fill('Follows there');
    await until(async () => (await texts(page)).length === 4);
    assert.deepEqual(await texts(page), ['Folded', 'Follows here', 'Follows there', 'Outdated']);

    await button('Ship…').click();
    await sees('dialog', '4 comments are not sent yet, for first');
  },

  async draftsAfterARestart() {
    const other = await context.newPage();
    for (const tab of [other, page]) await tab.goto(`${url}/#view=review`);
    await other.locator('.comment').nth(3).waitFor();
    await sees('.comment', 'outdated');
    await button('Send 4 comments').click();
    await sees('dialog', 'The agent of first goes on from its work');
    await button('Send review').click();
    for (const tab of [page, other]) await until(async () => !(await tab.locator('.comment').count()));
    assert.match(shown('first').ai_notes[0], /list.txt:23\n> twenty\nFollows here/);

    await button('Comment on line 1').last().click();
    await page.keyboard.type('For nobody');
    await sees('.comment', 'A draft for second');
    shell('echo "tasks: [{id: first, agent: actor}]" >tasks.yaml; bloom apply');
    await sees('.comment', 'second has left the plan');

    shell('bloom close; echo "tasks: [{id: second, agent: actor, title: Another}]" >tasks.yaml; bloom apply');
    await sees('.comment', 'second was a task of an earlier round');
    assert.equal(await button('Send 1 comment').count(), 0);
  },

  async draftsOfWorkThatIsNotOnShow() {
    const comment = async (task, line) => {
      await page.goto(`${url}/#view=review&task=${task}`);
      await file(`${task}.txt`).getByRole('button', { name: `Comment on line ${line}`, exact: true }).click();
      await page.keyboard.type('Why?');
      await until(async () => (await (await fetch(`${url}/api/drafts`)).json()).some((draft) => draft.task === task && draft.line === line));
    };
    await comment('landed', 1);
    await comment('landed', 2);
    await comment('sealed', 1);
    await page.goto(`${url}/#view=review`);
    await sees('.strays .comment', /^sealed.txt:1\s*unseen/);

    shell(`bloom approve sealed; bloom run; bloom ship; printf 'new\\n1\\ntwo\\n' >landed.txt; git commit -qam Edit`);
    await page.reload();
    await sees('#files', 'The plan has nothing that the default branch lacks');
    await sees('.strays .comment', /^landed.txt:2\s*1/);
    await sees('.strays .comment', /^landed.txt:2\s*outdated\s*2/);
    assert.equal(await page.locator('.comment', { hasText: 'outdated' }).count(), 1);
  },

  async approvalOfWhatWasRead() {
    await page.goto(`${url}/#view=graph`);
    await sees('.review[data-task="price"]', 'waits for your review');
    await node('price').click();
    await button('Review').click();
    await sees('#files .notice', /price changed tests.price.sh. The old tests fail on its code. Nobody has agreed/);
    await sees('.evidence', 'proved');
    assert.deepEqual(await page.locator('.file summary code').allInnerTexts(), ['tests/price.sh', 'price']);
    await everyScreen({ evidence: () => sees('.added', '6') });

    const read = shown('price').commit;
    shell('echo "echo more >more" >~/acts/price; bloom reject price More; bloom run --task price; true');
    await button('Show newer work').waitFor();
    await button('Approve…').click();
    await sees('dialog', new RegExp(`Approve price at ${read.slice(0, 8)}.*You also agree to its changes to tests/price.sh`));
    expectFailures();
    await button('Approve').click();
    await sees('dialog', 'has newer work');
    await everyScreen({ approve: () => sees('dialog', 'read that first') });
    await button('Cancel').click();
    await button('Show newer work').click();
    await sees('#tree', 'more');
    await button('Approve…').click();
    await button('Approve').click();
    await sees('#toast', 'Approved price');

    await page.getByLabel('A remark').fill('but keep the old price in the docs');
    await button('Yes').click();
    await sees('#toast', 'Answered: Yes, but keep');
    assert.equal(shown('gate').status, 'done');

    await page.getByLabel('Whose changes').selectOption('slow');
    await sees('#files', 'This task has changed nothing');
    shell('bloom run --task slow >/dev/null 2>&1 &');
    await sees('#files', /still running.*early.txt/s);
    release('slow');
    await until(() => shown('slow').status === 'done');
  },

  async dialogs() {
    await page.goto(`${url}/#view=review&task=last`);
    await button('Reject…').click();
    await sees('dialog', 'last: would be blocked');
    await page.getByLabel('Do not have this done again').check();
    await sees('dialog', 'last: would be dropped');
    await everyScreen({ reject: () => sees('dialog', 'dropped') });
    await button('Cancel').click();

    shell('bloom interject send last "Wait for me"; bloom block after');
    await sees('#to-all', '2');
    await button('Approve…').click();
    await sees('dialog', /has not read “Wait for me” yet.*cancels this approval/);
    await button('Cancel').click();
    await page.goto(`${url}/#task=after`);
    await button('Retry').click();
    await sees('#toast', 'after is waiting: needs last');

    await page.goto(`${url}/#view=summary`);
    await button('Ship…').click();
    const dryRun = shell('bloom ship --dry-run');
    assert.match(dryRun, /An agent would first resolve the conflicts with main in name.*2 tasks are not done.*last, after/s);
    await sees('dialog', 'Would ship');
    assert.deepEqual(await page.locator('dialog li').allInnerTexts(), dryRun.split('\n'));
    assert.ok(await page.getByLabel('Squash').isChecked());
    await everyScreen({ ship: () => sees('dialog', 'Squash') });
    await button('Ship').click();
    await sees('#notices', 'Shipping default');
    await page.reload();
    await sees('#notices', 'Shipping default');
    await link('Changes').click();
    await sees('#tree', 'name');
    release('catch-up');
    await sees('#notices', /Shipped 1 task to main.*An agent resolved the conflicts in name.*git pull/s);
    await sees('#files', 'The plan has nothing that the default branch lacks');
    await link('See what the agent changed in catch-up').click();
    await sees('.added', 'both');
    await everyScreen({ shipped: () => sees('#notices', 'Shipped') });
    await button('Dismiss').click();
    assert.equal(shell('git pull -q; cat name'), 'both');
  },

  async neverStale() {
    const ask = (text) => shell(`bloom ask me "${text}"`);
    await page.goto(`${url}/#view=all`);
    await sees('#needs', /absent.*no-such-program/s);

    await page.goto(`${url}/#task=build`);
    await button('Log').click();
    const newLines = async () => {
      const last = () => page.locator('#panel .line').last().innerText();
      const before = await last();
      await until(async () => (await last()) !== before);
    };
    await sees('#panel .line', 'line 100');
    const half = ask('Half typed?');
    await page.getByLabel('Your answer').fill('I was about to say');
    await page.getByLabel('Message the agent').fill('1\n2\n3\n4\n5\n6');
    await newLines();
    await newLines();
    assert.ok(await button('Follow the end').isHidden());
    release('build');
    shell(`bloom answer ${half} Mine`);
    await sees('.question', 'your answer was not sent: I was about to say');
    await button('Dismiss').click();

    await link('Prompts').click();
    await link(/^fix-bug/).click();
    await button('Deploy').click();
    await sees('#prompt .facts', 'fix-bug.prompt.md');
    shell('rm .github/prompts/fix-bug.prompt.md');
    await sees('#prompt .facts', 'Not in this clone');

    expectFailures();
    await page.route('**/api/**', (route) => route.abort());
    await sees('#prompt', 'cannot be reached');
    await link('Changes').click();
    await sees('#files', 'cannot be reached');
    await page.unroute('**/api/**');
    await sees('#tree', 'built.txt');
    await link('Prompts').click();
    await sees('#prompt h2', 'fix-bug');
  },

  // A tab reaches the server through a forwarded port, which drops, comes back, and then leads to a restarted server.
  async reconnects() {
    let [port, sockets] = [new URL(url).port, []];
    const forward = createServer((near) => {
      const far = connect(port, '127.0.0.1');
      sockets.push(near, far);
      for (const socket of [near, far]) socket.on('error', () => {}).on('close', () => [near, far].forEach((end) => end.destroy()));
      near.pipe(far).pipe(near);
    });
    const cut = () => sockets.splice(0).forEach((socket) => socket.destroy());
    await once(forward.listen(0, '127.0.0.1'), 'listening');
    const forwarded = forward.address().port;
    const tab = await context.newPage();
    const trouble = (text) => tab.locator('#trouble:visible', { hasText: text }).waitFor();
    const restarted = spawn('bloom', ['view', '--port', '0', '--json'], { cwd: process.env.USER_DIR, env: JSON.parse(process.env.USER_ENV) });
    try {
      const [address] = await once(restarted.stdout, 'data');
      await tab.goto(`${url.replace(`:${port}/`, `:${forwarded}/`)}/#view=graph`);
      await tab.locator('.waiting[data-task="ship"]').waitFor();
      forward.close();
      cut();
      await trouble('Is bloom view still running?');
      shell('bloom block ship');
      forward.listen(forwarded, '127.0.0.1');
      await tab.locator('.blocked[data-task="ship"]').waitFor();
      await tab.locator('#trouble').waitFor({ state: 'hidden' });

      port = new URL(JSON.parse(address).url).port;
      cut();
      await trouble('open the new address that it printed');
    } finally {
      restarted.kill('SIGINT');
      forward.close();
      cut();
    }
  },

  async unknownPlan() {
    expectFailures();
    await page.goto(`${url}/?plan=nothing#view=summary`);
    await sees('#trouble', 'there is no plan or job "nothing"');
    await link('Checkout').click();
    await sees('#summary', 'Fail at first');
  },

  async lostAnswer() {
    const id = shell('bloom ask me "Which one?"');
    await sees('.question', 'Which one?');
    shell('mv ~/remote.git ~/away.git');
    await sees('#notices', 'The remote cannot be reached');
    await page.getByLabel('Your answer').fill('Mine');
    await button('Answer').click();
    await sees('#toast', 'Queued in this clone');
    shell(`git clone -q ~/away.git ~/other && cd ~/other && bloom answer ${id} Theirs && mv ~/away.git ~/remote.git`);
    await sees('#notices', /Mine” did not take effect.*already answered.*Theirs/);
  },

  async reading() {
    const focused = () => page.evaluate(() => `${document.activeElement.tagName} ${document.activeElement.innerText}`);
    await page.goto(`${url}/#view=review&task=many`);
    await page.getByTitle('f50.txt').click();
    await sees('.added', 'file 50 line 8');
    await until(() => page.locator('#files').evaluate(async (pane) => {
      const height = pane.scrollHeight;
      await new Promise((done) => setTimeout(done, 1000));
      return pane.scrollHeight === height;
    }));
    const [chosen, pane] = [await file('f50.txt').boundingBox(), await page.locator('#files').boundingBox()];
    assert.ok(Math.abs(chosen.y - pane.y) < 30, `the file is ${chosen.y - pane.y} px from the top`);
    await page.getByTitle('ends.txt').click();
    await sees('.added', 'oneCRLF');

    const laptop = page.viewportSize();
    assert.ok(await page.getByLabel('Go to a file').isHidden());
    await page.setViewportSize({ width: 375, height: 700 });
    await page.getByLabel('Go to a file').selectOption('f70.txt');
    await sees('.added', 'file 70 line 8');
    await until(async () => Math.abs((await file('f70.txt').boundingBox()).y - (await page.locator('#files').boundingBox()).y) < 30);
    await page.setViewportSize(laptop);

    await page.goto(`${url}/#task=nothing`);
    await sees('#notices', 'has no task called nothing');
    assert.deepEqual(await page.evaluate(async () => [0.125, 0.375, 0.625, 1.005, 2.675].map((await import('./format.js')).dollars)), ['$0.12', '$0.38', '$0.62', '$1.00', '$2.67']);

    await page.goto(`${url}/#view=graph`);
    await page.getByLabel('Search tasks').fill('the');
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await sees('#panel h2', 'Rewrite the many files');
    await button('Close').click();
    await closed();
    assert.match(await focused(), /^A Rewrite the many files/);
    await page.getByLabel('Search tasks').fill('');

    for (const text of ['First?', 'Second?', 'Third?', 'Fourth?']) shell(`bloom ask me ${text}`);
    await sees('.question', 'Fourth?');
    await page.getByLabel('Your answer').first().fill('Yes');
    await page.keyboard.press('Enter');
    await until(async () => /^FORM.*Second/s.test(await focused()));

    // The second task is shown as if it had run nine minutes later.
    await page.route('**/api/plan', async (route) => {
      const json = await (await route.fetch()).json();
      json.tasks.forEach(({ attempts }, i) => attempts.forEach((attempt) => Object.assign(attempt, {
        started_at: new Date(Date.now() - 3600_000 + i * 540_000).toISOString(), ended_at: new Date(Date.now() - 3600_000 + i * 540_000 + 4000).toISOString(),
      })));
      await route.fulfill({ json });
    });
    await page.reload();
    const open = (hash, selector, text) => () => page.goto(`${url}/#${hash}`).then(() => sees(selector, text));
    await everyScreen({
      overview: open('view=summary', '#summary', 'Landed so far'),
      changes: open('view=review&task=many', '.added', 'one'),
      prompts: open('view=prompts', '#prompt h2', /\w/),
      graph: open('view=graph', '.node', 'Rewrite'),
      async panel() {
        await open('task=many', '#panel h3', 'Instructions')();
        assert.ok((await page.locator('#panel').boundingBox()).height > 400);
      },
      async log() {
        await open('task=later', '#panel h2', 'Tidy')();
        await button('Log').click();
        await sees('#panel .line', 'Tidied');
      },
      async prompt() {
        await button('Prompt').click();
        await sees('#panel pre', 'later.txt');
      },
      async timeline() {
        await open('view=timeline', '#timeline a', 'Rewrite')();
        await until(() => page.locator('.ticks span').evaluateAll((labels) => labels.every((label) => label.scrollWidth <= label.clientWidth)));
        assert.ok((await page.locator('.track i').first().boundingBox()).width > (await page.locator('.track').first().boundingBox()).width / 3);
      },
      async search() {
        await page.goto(`${url}/#view=graph`);
        await page.getByLabel('Search tasks').fill('many');
        if (page.viewportSize().width < 760) assert.ok(await page.locator('#results span').evaluate((title) => title.scrollWidth <= title.clientWidth));
      },
    });
  },

  // Prints the median and the 95th percentile of what a key costs: its handlers, and the frame that shows it.
  async keystrokes() {
    await page.goto(`${url}/#view=review&task=assets`);
    await button('Show them').click();
    await button('Comment on line 2500').click();
    await page.evaluate(() => {
      window.times = [];
      addEventListener('keydown', () => (window.began = performance.now()), { capture: true });
      addEventListener('input', () => {
        const handled = performance.now() - window.began;
        requestAnimationFrame(() => {
          const frame = performance.now();
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = () => window.times.push(handled + performance.now() - frame);
          port2.postMessage('The frame is painted before this arrives.');
        });
      });
    });
    await page.keyboard.type('The quick brown fox jumps over the lazy dog, and then it does so again.', { delay: 60 });
    const times = (await page.evaluate(() => window.times)).sort((a, b) => a - b);
    console.log(`keystroke ${times[times.length >> 1]} ${times[Math.floor(times.length * 0.95)]}`);
  },
};
