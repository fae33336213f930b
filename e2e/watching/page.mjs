// Plays one scenario in Chromium: node page.mjs SCENARIO URL CHROMIUM PLAYWRIGHT
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';

const [scenario, url, executablePath, playwright] = process.argv.slice(2);
const { chromium } = await import(playwright);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
const faults = [];
page.on('pageerror', (error) => faults.push(error.message));
page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
page.on('request', (request) => request.url().startsWith(url) || faults.push(`it asked for ${request.url()}`));

const node = (id, state = 'node') => page.locator(`.${state}[data-task="${id}"]`);
const button = (name) => page.getByRole('button', { name, exact: true });
const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const release = (task) => writeFileSync(`${process.env.HOME}/${task}`, '');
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
    assert.equal(await page.getByLabel('Message the agent').inputValue(), 'Half a thought');
    await button('Yes').click();
    await node('ship', 'done').waitFor();
    assert.equal(await page.locator('.question').count(), 0);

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
    await page.locator('#panel').waitFor({ state: 'hidden' });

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
    await page.getByLabel('Search tasks').fill('');
    await page.locator('#filters button.ready').click();
    await sees('#matches', '75 of 1000');
  },
};

try {
  await page.goto(url);
  await scenarios[scenario]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
