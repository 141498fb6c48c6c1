// The page turns at once, so a key always answers the pair on the screen, however slow the saving.
const BUTTONS = { yes: "Yes (Y)", no: "No (N)", unsure: "Unsure (U)", back: "Back (B)", forward: "Forward (F)" };
const KEYS = {
  y: "yes", n: "no", 0: "no", u: "unsure", "?": "unsure", enter: "resume",
  b: "back", backspace: "back", arrowleft: "back", f: "forward", arrowright: "forward",
};
const PATIENCE = 5000; // milliseconds without a reply, after which no more answers are taken

// Text enters the page only through append, so it is never taken for markup.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function line({ name, sides, sign, choice }, button) {
  const cells = sides.map((pieces) =>
    make("td", "", ...pieces.map(([text, differs]) => (differs ? make("mark", "", text) : text))));
  if (cells.length == 1) cells[0].colSpan = 3;
  else cells.splice(1, 0, make("td", "sign", sign));
  return make("tr", "", make("th", "", choice ? button(choice, choice) : name), ...cells);
}

function render({ model, el }) {
  let pairs = {}, labels = {}, name = "", problem = "", current, timer, isStalled = false;
  let failed = [];
  const pending = new Map(); // requests without a reply, by id
  const answered = new Set(); // keys, in the order of their first answers

  const labelOf = (key) => [...pending.values()].findLast((each) => each.key == key)?.label ?? labels[key];
  const unchecked = () => Object.keys(pairs).find((key) => !labelOf(key));
  // What Back leads through: earlier labels, then those given here, then the pair to check.
  const trail = () => [
    ...[...Object.keys(pairs).filter((key) => !answered.has(key)), ...answered].filter(labelOf),
    unchecked(),
  ];
  let seen = ""; // the label that the user went back to, which alone an answer may replace
  let typed = ""; // the digits so far, where there are ten places or more
  function turnTo(key) {
    [current, typed] = [key, ""];
    seen = labelOf(key) ?? "";
  }

  function send(request) {
    const id = `${Math.random()}`;
    if (!pending.size) wait();
    pending.set(id, request);
    model.send({ ...request, id });
  }

  function wait() {
    clearTimeout(timer);
    isStalled = false;
    timer = setTimeout(() => { isStalled = pending.size > 0; draw(); }, PATIENCE);
  }

  function receive(reply) {
    const request = pending.get(reply.id); // none if another view of this widget asked
    if (!request && !name) return;
    if (pending.delete(reply.id)) wait();
    ({ labels, name, pairs = pairs } = reply);
    if (request && !reply.problem) failed = failed.filter((each) => each.key != request.key);
    if (request && reply.problem) {
      failed.push(request);
      problem ||= reply.problem;
      turnTo(failed[0].key in pairs ? failed[0].key : unchecked());
    } else if (request && !request.key) {
      turnTo(unchecked());
    } else if (!(current in pairs) && current != unchecked()) {
      // Turning unasked could put another pair under a finger that is already coming down.
      problem ||= "It was changed meanwhile.";
      turnTo(unchecked());
    }
    draw();
  }

  const choices = () => (pairs[current]?.lines ?? []).map((each) => each.choice).filter(Boolean);
  // Among several places or none, a yes would not say which.
  const takesYes = () => (pairs[current]?.places ?? 1) == 1;

  function act(action) {
    const isYes = action == "yes" || action == "1"; // the first place is saved as 1, like any yes
    if (!choices().includes(action) && (isYes ? !takesYes() : action > 1)) return;
    if (isYes) action = "yes";
    if (isStalled || Boolean(problem) != (action == "resume")) return;
    if (action == "resume") {
      // An answer is tried again unless its pair is gone, or has got another label.
      failed.forEach((each) => (!each.key || ["", each.seen].includes(labelOf(each.key))) && send(each));
      [failed, problem] = [[], ""];
      turnTo(unchecked());
    } else if (action == "back" || action == "forward") {
      const keys = trail(), from = seen ? keys.indexOf(current) : keys.length - 1;
      const to = from + (action == "back" ? -1 : 1);
      if (to >= 0 && to < keys.length) turnTo(keys[to]);
    } else if (current) {
      send({ key: current, label: action, seen });
      answered.add(current);
      turnTo(unchecked());
    }
    draw();
  }

  const button = (action, text) =>
    Object.assign(make("button", action, text), { onclick: () => { root.focus(); act(action); } });
  const [heading, bar, tally] = [make("p", "heading"), make("progress", ""), make("p", "tally")];
  const [alert, resume, table] = [make("p", "alert"), button("resume", "Go on (Enter)"), make("table", "")];
  const buttons = Object.entries(BUTTONS).map((each) => button(...each));
  const hint = make("span", "hint", "Click here to use the keys.");
  // MathJax would typeset whatever stands between two dollar signs.
  const root = make("div", "mg-review mathjax_ignore tex2jax_ignore",
    tally, bar, make("div", "buttons", ...buttons, hint), alert, resume, heading, table);
  root.tabIndex = 0;
  root.dataset.lmSuppressShortcuts = "true"; // or Y would also turn the cell into code
  alert.setAttribute("role", "alert");
  heading.setAttribute("aria-live", "polite");
  root.onkeydown = (event) => {
    let action = KEYS[event.key.toLowerCase()] ?? event.key.match(/^[1-9]$/)?.[0];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (action == "resume" && event.target != root) return; // Enter presses the focused button
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat) return;
    // Were 12 taken as it is typed, its 2 would answer the next row.
    if (choices().length > 9 && !problem) {
      if (/^\d$/.test(event.key)) [action, typed] = ["", typed + event.key];
      else if (typed) [action, typed] = [action != "resume" ? "" : +typed ? `${+typed}` : "no", ""];
    }
    if (action) act(action);
    draw();
  };

  function draw() {
    const all = Object.values(labels), done = all.filter(Boolean), pair = pairs[current];
    const kinds = done.map((label) => (label > 1 || /^id:/i.test(label) ? "yes" : label));
    const counts = ["yes", "no", "unsure"].map((word) => `${kinds.filter((l) => l == word).length} ${word}`);
    const isChoice = choices().length > 1;
    buttons[0].disabled = !takesYes();
    const how = choices().length > 9 ? "Type its number and Enter" : "Give its number";
    Object.assign(bar, { max: all.length || 1, value: done.length });
    tally.textContent = !name ? "Opening the sheet…"
      : `${name}: ${done.length} of ${all.length} saved (${counts.join(", ")})${pending.size ? ", saving…" : ""}`;
    const question = seen ? `labelled ${isChoice && seen == "yes" ? 1 : seen}.${problem ? "" : " An answer replaces that."}`
      : isChoice ? `which place is it? ${how}, or N for none.`
      : takesYes() ? "is this a match?" : "there is no place to offer. N leaves it unlinked.";
    heading.textContent = pair ? `Row ${pair.row}: ${question} ${typed}`.trim()
      : name && !problem && !pending.size ? "Every row is checked and saved." : "";
    table.replaceChildren(make("tbody", "", ...(pair?.lines ?? []).map((each) => line(each, button))));
    const lost = failed.filter((each) => each.key).length;
    alert.textContent = isStalled ? "Waiting for the kernel. If it has stopped, run this cell again."
      : problem && `${lost ? `${lost} ${lost == 1 ? "answer" : "answers"} not saved in ` : ""}${name}. ${problem}`;
    resume.hidden = !problem;
    root.classList.toggle("paused", isStalled || Boolean(problem));
  }

  model.on("msg:custom", receive);
  el.append(root);
  send({});
  draw();
  return () => { clearTimeout(timer); model.off("msg:custom", receive); };
}

export default { render };
