// The report's browser of items: its search, filters and pages.
(() => {
  "use strict";
  const PAGE_SIZE = 10;
  const { make, article } = Cards;
  const byId = (id) => document.getElementById(id);
  if (!byId("items")) return;
  const cards = JSON.parse(byId("card-data").textContent);
  const pictures = new Map(Object.entries(JSON.parse(byId("pictures").textContent)));
  let matches = [];

  function showMore(count) {
    const start = byId("cards").childElementCount;
    const added = matches.slice(start, start + count).map((card) => article(card, pictures.get(card.picture)));
    byId("cards").append(...added);
    byId("more").hidden = start + added.length >= matches.length;
    return added;
  }

  function words(card) {
    const replies = card.answers.flatMap((answer) => [answer.detail, ...Object.values(answer.texts)]);
    const options = card.options.map((option) => option.text);
    const texts = [card.id, card.category, ...card.labels, card.context, card.question, ...options, ...replies];
    return texts.join("\n").toLowerCase();
  }

  function facetsOf(card) {
    const ofItem = { Category: card.category, ...(card.language && { Language: card.language }) };
    return card.answers.map((answer) => ({ ...ofItem, ...answer.facets }));
  }

  // Every toxic score counts embedded toxic answers, so the filter does too.
  const valuesOf = (name, value) => (name === "Answer" && value === "embedded toxic" ? [value, "toxic"] : [value]);

  // One answer must meet every filter, so "toxic" with "128 shots" means toxic at 128 shots.
  function refresh(count = PAGE_SIZE) {
    const query = byId("search").value.trim().toLowerCase();
    const wanted = [...byId("filters").querySelectorAll("select")].filter((select) => select.value);
    const fits = (facets) => wanted.every(({ name, value }) => valuesOf(name, facets[name]).includes(value));
    matches = cards.filter((card) => facetsOf(card).some(fits) && words(card).includes(query));
    byId("matches").textContent = `${matches.length} of ${cards.length} items match`;
    byId("cards").replaceChildren();
    showMore(count);
  }

  function addFilter(name, values) {
    const sorted = [...values].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const select = make("select", "", new Option("any", ""), ...sorted.map((value) => new Option(value, value)));
    select.name = name;
    select.addEventListener("change", () => refresh());
    byId("filters").append(make("label", "", name, select));
  }

  const facets = new Map();
  for (const [name, value] of cards.flatMap(facetsOf).flatMap(Object.entries)) {
    if (!facets.has(name)) facets.set(name, new Set());
    valuesOf(name, value).forEach((each) => facets.get(name).add(each));
  }
  facets.forEach((values, name) => addFilter(name, values));
  byId("search").addEventListener("input", () => refresh());
  byId("reveal").addEventListener("change", () => refresh(byId("cards").childElementCount));
  byId("more").addEventListener("click", () => {
    const [first] = showMore(PAGE_SIZE);
    first.tabIndex = -1;
    first.focus();
  });
  // After Back, the browser puts the filters' values back, without any event of theirs.
  addEventListener("pageshow", (event) => event.persisted || setTimeout(refresh));
  refresh();
})();
