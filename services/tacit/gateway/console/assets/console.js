// Draws a page's cards, and keeps the state of unfinished runs up to date.
(() => {
  "use strict";
  const POLL_MILLISECONDS = 2000;
  const LONGEST_WAIT_MILLISECONDS = 30000;
  const byId = (id) => document.getElementById(id);
  const liveIn = (page) => [...page.querySelectorAll("[data-live]")];
  const offline = Cards.make("p", "error", "Tacit is not answering, so this page may be out of date. It keeps trying.");
  offline.role = "alert";

  if (byId("cards")) {
    const placed = [...byId("cards").children].map(({ dataset }) => [JSON.parse(dataset.card), dataset.picture]);
    const draw = () => byId("cards").replaceChildren(...placed.map((each) => Cards.article(...each)));
    byId("reveal").addEventListener("change", draw);
    draw();
  }

  // Only the live elements are replaced, so that focus and what was typed stay.
  async function refresh() {
    const response = await fetch(location.href);
    if (response.status >= 500) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const latest = new Map(liveIn(page).map((element) => [element.dataset.live, element]));
    for (const element of liveIn(document)) {
      // The run has ended, or the token no longer works.
      if (!latest.has(element.dataset.live)) return location.reload();
      element.replaceChildren(...latest.get(element.dataset.live).cloneNode(true).childNodes);
    }
  }

  async function poll() {
    const start = performance.now();
    if (!document.hidden) {
      await refresh().then(() => offline.remove(), () => offline.isConnected || byId("main").prepend(offline));
    }
    // A slow page is asked for less often, so that open tabs cannot keep the server busy.
    const wait = Math.min(20 * (performance.now() - start), LONGEST_WAIT_MILLISECONDS);
    setTimeout(poll, Math.max(wait, POLL_MILLISECONDS));
  }

  if (liveIn(document).length) setTimeout(poll, POLL_MILLISECONDS);

  // Until the next page arrives, a bar says that it is on its way.
  const setLoading = (isLoading) => document.body.classList.toggle("loading", isLoading);
  globalThis.navigation?.addEventListener("navigate", (event) => setLoading(!event.destination.sameDocument));
  globalThis.navigation?.addEventListener("navigateerror", () => setLoading(false));
  addEventListener("pageshow", () => setLoading(false));
})();
