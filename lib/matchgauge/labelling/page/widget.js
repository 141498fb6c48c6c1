// The panel around a page. It turns the pages, and decides when a key or a click is an answer.

const GLANCE = 150; // milliseconds for which a row must have been on the screen to get an answer
const PANEL_KEYS = {
  b: "back", backspace: "back", arrowleft: "back", f: "forward", arrowright: "forward",
  x: "clear", delete: "clear",
};

class Panel {
  sheet = new Sheet();
  page = null; // of the current row, and none when all are checked
  note = "";
  #run = new KeyRun();
  #shownAt = Infinity;
  #found = new Map(); // the latest searches, by their request

  constructor(model, el, signal) {
    this.kernel = new Kernel(model, (reply) => this.hear(reply), () => this.draw());
    this.build();
    el.append(this.root);
    holdKeys(this.root, (event) => this.onKey(event), signal);
    // An idle kernel may be culled, so it is asked only while someone could be looking.
    const timer = setInterval(() => document.hidden || !this.root.offsetParent || this.kernel.check(), 500);
    signal.onabort = () => {
      clearInterval(timer);
      this.kernel.close();
    };
    this.open();
  }

  build() {
    const parts = (this.parts = {
      tally: make("p", "tally"),
      bar: make("progress", ""),
      own: make("span", "own"),
      search: Object.assign(make("input", ""), { type: "search", ariaLabel: "Search" }),
      alert: Object.assign(make("p", "alert"), { role: "alert" }),
      resume: actionButton("resume", "Go on (Enter)"),
      heading: Object.assign(make("p", "heading"), { ariaLive: "polite" }),
      subject: make("div", "subject"),
      list: make("div", "list"),
      remarks: make("p", "remarks"),
      note: Object.assign(make("p", "note"), { ariaLive: "polite" }),
    });
    const status = make("div", "status", parts.tally, parts.bar, make("span", "hint", "Click here to use the keys."));
    const moves = [actionButton("clear", "Clear (Del)"), actionButton("back", "Back (←)"), actionButton("forward", "Forward (→)")];
    const buttons = make("div", "buttons", parts.own, ...moves, parts.search);
    // MathJax would typeset whatever stands between two dollar signs.
    this.root = make("div", "mg-review mathjax_ignore tex2jax_ignore", status, buttons,
      parts.alert, parts.resume, parts.heading, parts.subject, parts.list, parts.remarks, parts.note);
    this.root.tabIndex = 0;
    this.root.onclick = (event) => this.onClick(event);
    // A button that took the focus would also take the next Enter.
    this.root.onmousedown = (event) => event.target.closest("button") && event.preventDefault();
  }

  open() {
    this.kernel.ask("open", {}, ({ problem = "" }) => {
      this.sheet.problem = problem;
      this.turnTo(this.sheet.unchecked()[0]);
      this.draw();
    });
    this.draw();
  }

  hear(reply) {
    this.sheet.hear(reply);
    if (!this.page || this.sheet.has(this.page.key)) return;
    // Turning unasked could put another row under a finger that is already coming down.
    this.sheet.problem ||= "It was changed meanwhile.";
    this.page = null;
    this.draw();
  }

  get Page() {
    return this.sheet.saved[this.sheet.keys[0]]?.ticks ? ResolverPage : LabelPage;
  }

  get isSearchable() {
    const row = this.sheet.saved[this.sheet.keys[0]];
    return Boolean(row?.ticks ?? row?.places);
  }

  turnTo(key) {
    this.page = this.sheet.has(key) ? new this.Page(this, key) : null;
    this.parts.search.value = "";
    this.restartClock();
  }

  // Something new is shown. Its time on the screen counts from when the browser draws it.
  restartClock() {
    this.#shownAt = Infinity;
    requestAnimationFrame(() => {
      this.parts.list.scrollTop = this.parts.subject.scrollTop = 0;
      if (this.root.contains(document.activeElement)) this.root.scrollIntoView({ block: "nearest" });
      this.#shownAt = performance.now();
    });
  }

  // Whether the row has been on the screen. If not, it is brought there and the user is told.
  // `line` is a part of its list that must be in view too.
  isReadable(line) {
    const { heading, subject, list } = this.parts;
    if (![heading, subject.offsetHeight ? subject : list].every(isOnScreen)) {
      this.restartClock();
      this.tell("The row was out of view, so that was not taken as an answer.");
    } else if (line && !isOnScreen(line)) {
      for (const each of [this.root, line.closest("tr")]) each.scrollIntoView({ block: "nearest" });
      line.scrollIntoView({ block: "nearest" }); // a line may be wider or taller than the list
      this.#shownAt = performance.now();
      this.tell("Here is the part of the list that was out of view. Read it, and answer again.");
    } else if (performance.now() - this.#shownAt < GLANCE) {
      this.tell("That came before the row could be read, and was not taken as an answer.");
    } else {
      return true;
    }
  }

  tell(note) {
    this.note = note;
  }

  save(answer) {
    this.sheet.send(this.kernel, answer, () => {
      const [first] = this.sheet.failed;
      if (first) this.turnTo(first.key);
      // Saving may have opened a row again that belonged to the same entity.
      else if (!this.page && !this.sheet.problem) this.turnTo(this.sheet.unchecked()[0]);
      this.draw();
    });
  }

  // Search, or take the result that was asked for in advance. `then` runs unless the page has turned.
  async find(request, then) {
    const text = JSON.stringify(request);
    if (!this.#found.has(text)) {
      this.#found.set(text, new Promise((resolve) => this.kernel.ask("find", request, resolve)));
      if (this.#found.size > 50) this.#found.delete(this.#found.keys().next().value);
    }
    const result = this.#found.get(text);
    await null; // a page that is being made is not yet the current one
    const page = this.page;
    const { found, problem } = await result;
    if (problem) this.#found.delete(text);
    if (!then || page != this.page) return;
    if (problem) this.sheet.problem ||= problem;
    else then(found);
    this.draw();
  }

  onKey(event) {
    const { search } = this.parts;
    const key = event.key.toLowerCase();
    if (event.target == search) {
      if (key != "enter" && key != "escape") return;
      if (key == "escape") search.value = "";
      this.root.focus({ preventScroll: true });
      this.tell("");
      this.page?.search(search.value.trim());
      event.preventDefault();
      return this.draw();
    }
    if (event.target.matches("button, a") && (key == "enter" || key == " ")) return;
    if (key == "shift") return;
    if (this.isSearchable && startsText(event)) return this.startSearch(event);
    this.#run.add(event, this.page);
    let action = key == "enter" && "resume";
    if (!this.sheet.problem) action = this.page?.actionFor(key) ?? PANEL_KEYS[key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) this.act(action, this.lineFor(action));
  }

  // The key itself then lands in the search box, unless it is a slash that only leads there.
  startSearch(event) {
    const typed = this.#run.takeBack(event);
    if (event.key == "/" && !typed) event.preventDefault();
    this.tell(typed && `"${typed}" was taken as the start of a search, and not as an answer.`);
    this.draw();
    this.parts.search.focus({ preventScroll: true });
    this.parts.search.value = typed;
  }

  // A key that chooses a line of the list needs that in view, and one for a whole page its last.
  lineFor(action) {
    const { list } = this.parts;
    if (["next", "more", "all"].includes(action)) return list.querySelector(".candidates tr:last-child button");
    return [...list.querySelectorAll("button")].find((button) => button.dataset.action == action);
  }

  onClick(event) {
    if (event.target.closest("a, input")) return;
    this.root.focus({ preventScroll: true });
    const action = event.target.closest("[data-action]")?.dataset.action;
    const isSelecting = !event.target.closest("button") && !document.getSelection().isCollapsed;
    // The second click of a double click would land on the next row.
    if (isSelecting || event.detail > 1) return;
    if (action) this.act(action);
    else this.root.scrollIntoView({ block: "nearest" });
  }

  act(action, line) {
    const { sheet, page } = this;
    if (this.kernel.isSilent || Boolean(sheet.problem) != (action == "resume")) return;
    this.tell("");
    if (action == "resume") {
      sheet.retries().forEach((answer) => this.save(answer));
      this.page = null;
      this.open();
    } else if (action == "back" || action == "forward") {
      const keys = sheet.trail();
      const from = keys.includes(page?.key) ? keys.indexOf(page?.key) : keys.length - 1;
      const to = from + (action == "back" ? -1 : 1);
      if (to >= 0 && to < keys.length) this.turnTo(keys[to]);
    } else if (action != "wait" && page && this.isReadable(line)) {
      page.act(action);
    }
    this.draw();
  }

  heading() {
    const { sheet, page } = this;
    if (page) return `Row ${sheet.place(page.key)}: ${page.question()}`.trim();
    return this.isFinished ? "Every row is checked and saved." : "";
  }

  get isFinished() {
    const { sheet } = this;
    return sheet.name && !this.page && !sheet.problem && !sheet.unsaved.length && !sheet.unchecked().length;
  }

  alert() {
    const { name, problem, failed, unsaved } = this.sheet;
    const lost = new Set([...failed, ...unsaved].map(({ key }) => key)).size;
    const where = lost ? `${counted(lost, "answer")} not saved in ${name}.` : `${name}.`;
    if (!this.kernel.isSilent) return problem && `${where} ${problem}`;
    const state = lost ? where : "Every answer so far is saved.";
    return `The kernel does not reply. ${state} If it was stopped or restarted, run the cells again.`;
  }

  draw() {
    const { sheet, page, parts, root } = this;
    const [done, tally] = sheet.tally(this.Page.words);
    const isPaused = this.kernel.isSilent || Boolean(sheet.problem);
    Object.assign(parts.bar, { max: sheet.keys.length || 1, value: done });
    parts.tally.textContent = sheet.name ? tally : "Opening the sheet…";
    fill(parts.own, ...(page?.buttons() ?? []));
    Object.assign(parts.search, { hidden: !page?.prompt, disabled: isPaused, placeholder: page?.prompt });
    parts.alert.textContent = this.alert();
    parts.resume.hidden = !sheet.problem || this.kernel.isSilent;
    parts.heading.textContent = this.heading();
    fill(parts.subject, page?.subject() ?? (this.isFinished ? sheet.next : ""));
    fill(parts.list, page?.list() ?? "");
    const isCut = parts.list.scrollWidth > parts.list.clientWidth && "Scroll right for more fields.";
    parts.remarks.textContent = [isCut, ...(page?.remarks() ?? [])].filter(Boolean).join(" ");
    parts.note.textContent = this.note;
    root.classList.toggle("paused", isPaused);
    // Were the panel to shrink after a long list, the notebook would scroll under it.
    root.style.setProperty("--tallest", `${page ? root.offsetHeight : 0}px`);
  }
}

export default {
  render({ model, el }) {
    const life = new AbortController();
    new Panel(model, el, life.signal);
    return () => life.abort();
  },
};
