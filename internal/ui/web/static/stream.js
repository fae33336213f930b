// A browser opens at most six connections to a server, and a stream holds one for good.
// So this shared worker reads the only stream, and passes it on to every tab.
'use strict';

const tabs = new BroadcastChannel(new URL('.', location.href).pathname);
/** @type {{repository?: string, trouble?: string}} */
let latest = {};

/** @param {typeof latest} news */
function publish(news) {
  latest = { repository: latest.repository, ...news };
  tabs.postMessage(news);
}

function listen() {
  const stream = new EventSource('api/repository/events');
  stream.addEventListener('repository', (event) => publish({ repository: event.data }));
  stream.addEventListener('problem', (event) => publish({ trouble: JSON.parse(event.data).error }));
  stream.addEventListener('error', () => {
    // The browser reconnects by itself, unless a server has answered with a refusal.
    const refused = stream.readyState === EventSource.CLOSED;
    if (refused) setTimeout(listen, 3000);
    publish({ trouble: `Not connected, so this may be out of date. ${refused ? 'If bloom view was restarted, open the new address that it printed.' : 'Is bloom view still running?'}` });
  });
}
listen();

addEventListener('connect', (event) => /** @type {MessageEvent} */ (event).ports[0].postMessage(latest));
