// Opens the page of bloom view in Chromium, and runs a script on it: node browser.mjs SCRIPT CHROMIUM PLAYWRIGHT
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';

const [script, executablePath, playwright] = process.argv.slice(2);
const { VIEW_URL: url, USER_DIR, USER_ENV, SCREENSHOTS } = process.env;
const { chromium } = await import(playwright);
const browser = await chromium.launch({ executablePath });
const wide = { width: 1280, height: 800 };
const context = await browser.newContext({ viewport: wide, locale: 'en-GB' });
const page = await context.newPage();
const faults = [];
let failuresExpected = false;
page.on('pageerror', (error) => {
  console.log(error);
  process.exit(1);
});
page.on('console', (message) => message.type() === 'error' && !(failuresExpected && message.text().startsWith('Failed to load')) && faults.push(message.text()));
page.on('request', (request) => request.url().startsWith(url) || faults.push(`it asked for ${request.url()}`));

async function screenshot(name) {
  for (const colorScheme of SCREENSHOTS ? ['dark', 'light'] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}

Object.assign(globalThis, {
  assert, url, context, page, screenshot,
  button: (name) => page.getByRole('button', { name, exact: true }),
  sees: (selector, text) => page.locator(selector, { hasText: text }).first().waitFor(),
  shell: (command) => execSync(command, { cwd: USER_DIR, env: JSON.parse(USER_ENV), encoding: 'utf8' }).trim(),
  expectFailures: () => (failuresExpected = true),

  async until(condition) {
    for (const end = Date.now() + 30_000; !(await condition()); await page.waitForTimeout(100)) assert.ok(Date.now() < end, `never true: ${condition}`);
  },

  // Opens each screen at the widths of a phone and a laptop, and checks that nothing scrolls sideways.
  async everyScreen(screens) {
    for (const [name, open] of Object.entries(screens)) {
      for (const size of [{ width: 375, height: 700 }, wide]) {
        await page.setViewportSize(size);
        await open();
        const tooWide = await page.locator('html, dialog, #all, #summary, #files, #prompt, #timeline, #questions, #panel .body')
          .evaluateAll((parts) => parts.filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.id || part.tagName));
        assert.deepEqual(tooWide, [], `${name} scrolls sideways at ${size.width} px`);
        await screenshot(`${name}-${size.width}`);
      }
    }
  },
});

try {
  await page.goto(url);
  await import(script);
  assert.deepEqual(faults, []);
} catch (error) {
  console.log(`The page says:\n${(await page.locator('body').innerText()).replace(/\s+/g, ' ').slice(0, 1500)}`);
  throw error;
} finally {
  await browser.close();
}
