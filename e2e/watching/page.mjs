// Plays one scenario in Chromium: node page.mjs SCENARIO URL CHROMIUM PLAYWRIGHT
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const [scenario, url, executablePath, playwright] = process.argv.slice(2);
const { chromium } = await import(playwright);
const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: 'en-GB' });
const page = await context.newPage();
const faults = [];
page.on('pageerror', (error) => {
  console.log(error);
  process.exit(1);
});
page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
page.on('request', (request) => request.url().startsWith(url) || faults.push(`it asked for ${request.url()}`));

const node = (id, state = 'node') => page.locator(`.${state}[data-task="${id}"]`);
const button = (name) => page.getByRole('button', { name, exact: true });
const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const release = (task) => writeFileSync(`${process.env.HOME}/${task}`, '');
const shell = (command) => execSync(command, { cwd: `${process.env.HOME}/shop`, env: JSON.parse(process.env.USER_ENV), encoding: 'utf8' }).trim();
const closed = () => page.locator('#panel').waitFor({ state: 'hidden' });
const camera = () => page.locator('#canvas').evaluate((canvas) => canvas.style.transform);

async function screenshot(name) {
  for (const colorScheme of process.env.SCREENSHOTS ? ['dark', 'light'] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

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

    ask('About flaky?', '--task flaky');
    await sees('.question', 'About flaky?');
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
    const file = (path) => page.locator('.file', { has: page.locator('summary', { hasText: path }) });
    await sees('#summary li', /bloom.plan.default.*Up to date with main.*6 files/);
    await sees('#summary li', /review Ready for the release\?/);
    await screenshot('summary');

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
    await button('Cancel').click();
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
    assert.equal(shell('git log --oneline --grep=Bloom-Rejected bloom/plan/default').split('\n').length, 2);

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
};

try {
  await page.goto(url);
  await scenarios[scenario]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
