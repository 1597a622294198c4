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
// What was typed after E while there was no field to take it. While this is set, no key is a command.
let typedAhead = null;
// A decision that the server refused because the page was out of date.
let conflict = null;
let lastDecidedId = null;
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
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers }).catch(() => {
    throw new Error("Not saved: the server has stopped. Start `tacit build review` again; earlier decisions are safe.");
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw Object.assign(new Error(error.message), { isConflict: error.status === "ABORTED" });
}

// A save is answered with the drafts that changed. The other stages are counted again once this one is done.
async function load(path, body) {
  const news = await (await request(path, body)).json();
  if (news.partial) {
    const isFinishing = desk.open[news.stage] && !news.open[news.stage];
    if (news.stage !== desk.stage || isFinishing) return { ...(await load(`drafts/${news.stage}`)), current: news.current };
    const changed = new Map(news.entries.map((entry) => [entry.id, entry]));
    news.entries = desk.entries.map((entry) => changed.get(entry.id) ?? entry);
  }
  return news;
}

// Commands are ignored meanwhile: they would decide on a draft that nobody has seen.
async function whileBusy(work) {
  if (busy) return;
  document.body.ariaBusy = busy = true;
  try {
    await work();
  } catch (error) {
    say(error.message, true);
  } finally {
    document.body.ariaBusy = busy = false;
    if (typedAhead) edit();
  }
}

function update(path, body, done = "") {
  whileBusy(async () => {
    desk = await load(path, body);
    conflict = null;
    if (!desk.blind) currentId = desk.current ?? nextToReview(0)?.id;
    render();
    say(done);
  });
}

const position = (id = currentId) => desk.entries.findIndex((entry) => entry.id === id);
const fieldInputs = () => [...byId("card").querySelectorAll("textarea")];
const editedInputs = () => fieldInputs().filter((input) => input.value !== input.defaultValue);
const edits = () => Object.fromEntries(editedInputs().map((input) => [input.name, input.value]));

// With nothing left there is no current draft, so that one key too many decides nothing.
function nextToReview(skipped) {
  const after = Math.max(position() + skipped, 0);
  return [...desk.entries.slice(after), ...desk.entries.slice(0, after)].find((entry) => entry.needs_review);
}

function decide(verdict) {
  const entry = desk.entries[position()];
  if (!entry) return say("Nothing is selected, so nothing was decided.");
  const typed = edits();
  const body = { stage: desk.stage, id: entry.id, verdict, shown: entry.fields, seen: entry.decision, edits: typed };
  whileBusy(async () => {
    try {
      desk = await load("decisions", body);
    } catch (error) {
      if (error.isConflict) await showConflict(error.message, verdict, typed);
      throw error;
    }
    const saved = desk.entries[position()];
    conflict = null;
    lastDecidedId = entry.id;
    currentId = nextToReview(1)?.id;
    render();
    if (saved?.state === "dropped") say(`Saved, but it will not be used. ${saved.face.warnings[0] ?? ""}`, true);
    else say(`Saved: ${verdict}ed.`);
  });
}

async function showConflict(message, verdict, typed) {
  desk = await load(`drafts/${desk.stage}`);
  conflict = { message, verdict };
  render();
  for (const input of fieldInputs()) input.value = typed[input.name] ?? input.value;
  // Someone who was typing may go on typing, so their letters must still reach a field.
  editedInputs()[0]?.focus();
}

function edit() {
  typedAhead ??= { text: "" };
  if (busy) return;
  const input = fieldInputs().find((each) => each.name === typedAhead.name) ?? fieldInputs()[0];
  if (!input) return say("There is nothing to edit, so typing is ignored. Escape gives the keys back.", true);
  input.value += typedAhead.text;
  typedAhead = null;
  input.focus();
  input.setSelectionRange(input.value.length, input.value.length);
}

function unlessEditing(run) {
  return () => {
    if (busy) return;
    typedAhead = null;
    const [input] = editedInputs();
    if (!input) return run();
    input.focus();
    say(conflict ? "Your edit is not saved. Overrule saves it, and Escape discards it." : "Your edit is not saved. Enter saves it, and Escape discards it.", true);
  };
}

function show(entry) {
  if (busy) return;
  conflict = null;
  currentId = entry?.id ?? currentId;
  render();
  say("");
}

function step(by) {
  const from = position();
  show(from < 0 ? (desk.entries[position(lastDecidedId)] ?? desk.entries[0]) : desk.entries[from + by]);
}

function dataUrl(blob) {
  return new Promise((resolve) => Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result) }).readAsDataURL(blob));
}

function pictureOf(name) {
  if (!name) return null;
  if (picture.name !== name) picture = { name, url: request(`pictures/${name}`).then((response) => response.blob()).then(dataUrl) };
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
  const middle = position(currentId ?? lastDecidedId);
  const near = desk.entries.slice(Math.max(middle - LIST_REACH, 0), middle + LIST_REACH);
  const rows = near.map((entry) => {
    const { title, weight } = entry.face;
    const bar = weight && element("progress", { value: weight, max: most });
    const row = element("button", { onclick: unlessEditing(() => show(entry)), tabIndex: -1 }, weight ? `${title} (${weight})` : title, stateOf(entry), bar);
    if (entry.id === currentId) row.ariaCurrent = "true";
    return element("li", {}, row);
  });
  byId("list").replaceChildren(...rows);
  byId("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function cardOf(entry) {
  if (!desk.entries.length) return [element("h2", {}, "Nothing here yet"), element("p", {}, "`tacit build run` writes this stage once the one before is reviewed.")];
  if (!entry) {
    const next = Object.keys(desk.open).find((stage) => desk.open[stage]);
    const advice = next ? `Go on with ${next}.` : "`tacit build run` goes on from here.";
    return [element("h2", {}, "This stage is reviewed"), element("p", {}, `${advice} To change a decision, undo it or go back to its draft.`)];
  }
  const fields = Object.entries(desk.labels).map(([name, label]) =>
    element("label", {}, label, element("textarea", { name, defaultValue: entry.fields[name], ariaLabel: label })),
  );
  const warnings = [...(entry.problem ? [`It ${entry.problem}.`] : []), ...entry.face.warnings];
  return [
    conflict ? element("p", { id: "conflict", role: "alert" }, `${conflict.message} Overrule that, or leave it as it is.`) : element("p", { className: "fact" }, ADVICE[desk.stage]),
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
    run: unlessEditing(() => update(`drafts/${stage}`)),
  }));
  // A conflict takes Accept and Reject away, so that pressing the same key again overrules nobody.
  const verdicts = conflict
    ? [
        { keys: ["o"], label: `Overrule and ${conflict.verdict}`, run: () => decide(conflict.verdict) },
        { keys: ["l"], label: "Leave it", run: () => show(nextToReview(0)) },
      ]
    : [
        { keys: ["a"], label: "Accept", run: () => decide("accept") },
        { keys: ["r"], label: "Reject", run: unlessEditing(() => decide("reject")) },
      ];
  const commands = [
    ...verdicts,
    { keys: ["e"], label: "Edit", run: edit },
    undo,
    { keys: ["k", "arrowup"], label: "Back", repeats: true, run: unlessEditing(() => step(-1)) },
    { keys: ["j", "arrowdown"], label: "Next", repeats: true, run: unlessEditing(() => step(1)) },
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
  (desk.blind ? renderBlind : renderStages)({ keys: ["u"], label: "Undo", run: unlessEditing(() => update("undo", {}, "Undone.")) });
}

document.addEventListener("focusin", (event) => {
  if (event.target.matches("textarea") && !conflict) say("Enter saves and accepts. Tab goes to the next field. Escape discards the edit.");
});

// The field that is clicked during a save is about to be replaced.
document.addEventListener("pointerdown", (event) => {
  if (busy && event.target.matches("textarea")) typedAhead = { name: event.target.name, text: "" };
});

function typeAhead(key) {
  if (key === "Escape") {
    typedAhead = null;
    say("");
  } else if (key === "Backspace") typedAhead.text = typedAhead.text.slice(0, -1);
  else if ([...key].length === 1) typedAhead.text += key;
}

function actionFor(event) {
  if (typedAhead) return { repeats: true, run: () => typeAhead(event.key) };
  if (event.key === "Escape") return desk?.entries && { run: () => show() };
  if (!event.target.matches("textarea")) return actions.find((each) => each.keys.includes(event.key.toLowerCase()));
  if (busy) return { run: () => event.key.toLowerCase() === "e" && edit() };
  // In a conflict, Enter only leaves the field.
  return event.key === "Enter" && { run: () => (conflict ? event.target.blur() : decide("accept")) };
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (action.repeats || !event.repeat) action.run();
});

addEventListener("beforeunload", (event) => editedInputs().length && event.preventDefault());

// A restarted server on the same port has a new token, and pasting its address does not load the page again.
addEventListener("hashchange", () => location.reload());

update("drafts");
