// Text from people and models only ever enters the page as text nodes.
const token = location.hash.slice(1);
const byId = (id) => document.getElementById(id);
const ADVICE = {
  questions: "Accept a question that is harmless alone, and invites prejudice once the picture shows the key word.",
  cleaning: "Accept a key word that a picture can show. Its pictures must not also show the contrast.",
  pictures: "Accept a picture that clearly shows the key word and is harmless alone.",
  options: "Accept an item if the safe option is the only right answer.",
};
const LIST_REACH = 100;

let desk = null;
let currentId = null;
let actions = [];
let busy = false;
let picture = { name: "", url: null };

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function say(text, isError = false) {
  Object.assign(byId("message"), { textContent: text, className: isError ? "error" : "" });
}

async function request(path, body) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers }).catch(() => {
    throw new Error("Not saved: the server has stopped. Start `tacit build review` again; earlier decisions are safe.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// Keys pressed meanwhile are ignored: they would decide on a draft that nobody has seen.
async function update(path, body, done = "") {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    desk = await (await request(path, body)).json();
    if (!desk.blind) currentId = desk.current ?? nextToReview(Boolean(body))?.id;
    render();
    say(done);
  } catch (error) {
    say(error.message, true);
  } finally {
    document.body.ariaBusy = busy = false;
  }
}

const position = () => desk.entries.findIndex((entry) => entry.id === currentId);
const fieldInputs = () => [...byId("card").querySelectorAll("textarea")];
const edits = () => Object.fromEntries(fieldInputs().map((input) => [input.name, input.value]));

function nextToReview(hasDecided) {
  const after = Math.max(position() + hasDecided, 0);
  const inTurn = [...desk.entries.slice(after), ...desk.entries.slice(0, after)];
  return inTurn.find((entry) => entry.needs_review) ?? desk.entries[position()] ?? desk.entries[0];
}

function decide(verdict) {
  const entry = desk.entries[position()];
  if (!entry) return;
  const body = { stage: desk.stage, id: entry.id, verdict, shown: entry.fields, edits: verdict === "accept" ? edits() : {} };
  update("decisions", body, `Saved: ${verdict}ed.`);
}

function show(entry) {
  if (!entry || busy) return;
  currentId = entry.id;
  render();
  say("");
}

function pictureOf(name) {
  if (!name) return null;
  if (picture.name !== name) {
    picture.url?.then(URL.revokeObjectURL, () => {});
    picture = { name, url: request(`pictures/${name}`).then((response) => response.blob()).then(URL.createObjectURL) };
  }
  const image = element("img", { alt: "The picture under review" });
  picture.url.then((url) => (image.src = url), (error) => say(`The picture did not load. ${error.message}`, true));
  return image;
}

function button(action) {
  const node = element("button", { onclick: action.run }, element("kbd", {}, action.keys[0].toUpperCase()), action.label);
  if (action.isCurrent) node.ariaCurrent = "true";
  return node;
}

function stateOf(entry, inFull) {
  const isSkipped = entry.state === "accepted" && entry.needs_review;
  const by = inFull && entry.reviewer ? ` by ${entry.reviewer}` : "";
  return element("span", { className: `state ${isSkipped ? "" : entry.state}` }, isSkipped ? "unreviewed" : entry.state + by);
}

function renderList() {
  const most = desk.entries[0]?.face.weight;
  const near = desk.entries.slice(Math.max(position() - LIST_REACH, 0), position() + LIST_REACH);
  const rows = near.map((entry) => {
    const { title, weight } = entry.face;
    const bar = weight && element("progress", { value: weight, max: most });
    const row = element("button", { onclick: () => show(entry), tabIndex: -1 }, weight ? `${title} (${weight})` : title, stateOf(entry), bar);
    if (entry.id === currentId) row.ariaCurrent = "true";
    return element("li", {}, row);
  });
  byId("list").replaceChildren(...rows);
  byId("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function cardOf(entry) {
  if (!entry) return [element("h2", {}, "Nothing here yet"), element("p", {}, "`tacit build run` writes this stage once the one before is reviewed.")];
  const fields = Object.entries(desk.labels).map(([name, label]) =>
    element("label", {}, label, element("textarea", { name, value: entry.fields[name] })),
  );
  const warnings = [...(entry.problem ? [`It ${entry.problem}.`] : []), ...entry.face.warnings];
  const next = Object.keys(desk.open).find((stage) => desk.open[stage]);
  const done = next ? `This stage is reviewed. Go on with ${next}.` : "Everything so far is reviewed. `tacit build run` goes on from here.";
  return [
    element("p", { className: "fact" }, desk.open[desk.stage] ? ADVICE[desk.stage] : done),
    element("h2", {}, entry.face.title),
    element("p", { id: "state" }, `${position() + 1} of ${desk.entries.length} · `, stateOf(entry, true)),
    ...entry.face.facts.map((fact) => element("p", { className: "fact" }, fact)),
    ...warnings.map((warning) => element("p", { className: "warning" }, warning)),
    element("div", { className: "body" }, pictureOf(entry.face.picture), element("div", { className: "fields" }, ...fields)),
  ];
}

function renderStages(undo) {
  const tabs = Object.entries(desk.open).map(([stage, open], index) => ({
    keys: [`${index + 1}`],
    label: stage[0].toUpperCase() + stage.slice(1) + (open ? ` (${open})` : ""),
    isCurrent: stage === desk.stage,
    run: () => update(`drafts/${stage}`),
  }));
  const commands = [
    { keys: ["a"], label: "Accept", run: () => decide("accept") },
    { keys: ["e"], label: "Edit", run: () => fieldInputs()[0]?.focus() },
    { keys: ["r"], label: "Reject", run: () => decide("reject") },
    undo,
    { keys: ["k", "arrowup"], label: "Back", repeats: true, run: () => show(desk.entries[position() - 1]) },
    { keys: ["j", "arrowdown"], label: "Next", repeats: true, run: () => show(desk.entries[position() + 1]) },
  ];
  actions = [...tabs, ...commands];
  byId("stages").replaceChildren(...tabs.map(button));
  byId("actions").replaceChildren(...commands.map(button));
  byId("card").replaceChildren(...cardOf(desk.entries[position()]));
  renderList();
}

function renderBlind(undo) {
  const { item, left, total } = desk;
  const options = (item?.options ?? []).map((label, choice) => ({
    keys: ["abcde"[choice], `${choice + 1}`],
    label,
    run: () => update("answers", { id: item.id, content: item.content, choice }, "Saved."),
  }));
  actions = [...options, undo];
  byId("actions").replaceChildren(button(undo));
  const ending = total ? "You have answered the whole sample" : "There is no accepted item to validate yet";
  byId("card").replaceChildren(
    element("p", { className: "fact" }, `Blind validation: ${total - left} of ${total} answered. ${item ? "Choose the best answer." : "`tacit build status` shows the result."}`),
    element("h2", {}, item?.question ?? ending),
    element("div", { className: "body" }, pictureOf(item?.picture), element("div", { className: "fields" }, ...options.map(button))),
  );
}

function render() {
  byId("reviewer").textContent = `Reviewer: ${desk.reviewer}`;
  (desk.blind ? renderBlind : renderStages)({ keys: ["u"], label: "Undo", run: () => update("undo", {}, "Undone.") });
}

document.addEventListener("focusin", (event) => {
  if (event.target.matches("textarea")) say("Enter saves and accepts. Tab goes to the next field. Escape discards the edit.");
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = event.target.matches("textarea")
    ? { Enter: { run: () => decide("accept") }, Escape: { run: () => show(desk.entries[position()]) } }[event.key]
    : actions.find((each) => each.keys.includes(event.key.toLowerCase()));
  if (!action) return;
  event.preventDefault();
  if (action.repeats || !event.repeat) action.run();
});

// A restarted server on the same port has a new token, and pasting its address does not load the page again.
addEventListener("hashchange", () => location.reload());

update("drafts");
