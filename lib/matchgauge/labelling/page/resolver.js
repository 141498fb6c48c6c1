// The page for a drawn record, on which the other records of its entity are ticked.
// Candidates come ten at a time, and stay where they are while they are ticked. Enter brings the
// next ten as long as the last ten held a member, since each member may lead to others.

const PAGE_SIZE = 10;
const RESOLVER_KEYS = { enter: "next", arrowdown: "more", "+": "all" };

class ResolverPage {
  static words = { yes: "resolved", unsure: "unsure" };
  prompt = "Type to search";
  records = {}; // the fields of each, by key
  offered = null; // the keys on the page, or null while they are on their way
  passed = []; // those of earlier pages
  text = ""; // that was searched for
  isDoubting = false; // after "?", a number marks its candidate as unsure, and Enter the drawn record

  constructor(panel, key) {
    this.panel = panel;
    this.key = key;
    ({ label: this.label, ticks: this.ticks } = panel.sheet.row(key));
    // A record that we come back to starts with its ticks, so that a key can take them away.
    this.show(Object.keys(this.ticks).slice(0, PAGE_SIZE));
    const next = panel.sheet.unchecked().find((other) => other != key);
    if (next) panel.find({ key: next, ticks: panel.sheet.row(next).ticks, skip: [], size: PAGE_SIZE, text: "" });
  }

  request(skip, text = "") {
    return { key: this.key, ticks: this.ticks, skip, size: PAGE_SIZE, text };
  }

  show(first = []) {
    const request = (this.awaited = this.request(this.text ? [] : this.passed, this.text));
    this.offered = null;
    this.panel.find(request, ({ offered, records, fields, hidden }) => {
      if (request != this.awaited) return;
      Object.assign(this.records, records);
      Object.assign(this, { fields, hidden, offered: [...first, ...offered].slice(0, PAGE_SIZE) });
      this.panel.restartClock();
    });
  }

  // What a search turned up was not read as a page of candidates, and may come again as one.
  read() {
    return this.text ? this.passed : [...this.passed, ...this.offered];
  }

  get goesOn() {
    return Boolean(this.text) || (this.label != "yes" && this.offered?.some((key) => this.ticks[key] == "yes"));
  }

  buttons() {
    const next = actionButton("next", this.text ? "End search (Enter)" : this.goesOn ? "Next page (Enter)" : "Done (Enter)");
    next.className = "next";
    return [next, actionButton("all", "All (+)"), actionButton("more", "More (↓)"), actionButton("unsure", "Unsure (? Enter)")];
  }

  actionFor(key) {
    const wasDoubting = this.isDoubting;
    this.isDoubting = !wasDoubting && key == "?";
    if (key == "?") return "wait";
    if (wasDoubting && key == "enter") return "unsure";
    if (!/^\d$/.test(key)) return RESOLVER_KEYS[key];
    const record = this.offered?.[(+key + 9) % 10];
    return record ? `${wasDoubting ? "doubt" : "tick"} ${record}` : "wait";
  }

  act(action) {
    const [, verb, record] = action.match(/^(\w+) ?(.*)$/s);
    if (!this.offered) return;
    if (verb == "all") return this.mark(this.offered, "yes");
    if (record) {
      const tick = verb == "tick" ? "yes" : "unsure";
      return this.mark([record], this.ticks[record] == tick ? null : tick);
    }
    if (verb == "more" || (verb == "next" && this.goesOn)) {
      this.passed = this.read();
      return this.search("");
    }
    if (verb == "clear") this.clear();
    else this.save(verb == "next" ? "yes" : "unsure", this.ticks);
    this.panel.turnTo(verb == "clear" ? this.key : this.panel.sheet.unchecked()[0]);
  }

  // An entity is cleared whole, also on the rows of its other drawn records.
  clear() {
    const { sheet } = this.panel;
    const ticked = Object.keys(this.ticks);
    const along = ticked.filter((key) => this.label == "yes" && this.ticks[key] == "yes" && sheet.has(key));
    const rows = along.map((key) => ` Row ${sheet.place(key)} was in it, and is open again too.`);
    const what = ticked.length ? `entity of row ${sheet.place(this.key)}, with its ${counted(ticked.length, "other record")}` : `answer of row ${sheet.place(this.key)}`;
    if (this.label || ticked.length) this.panel.tell(`Cleared the ${what}.${rows.join("")}`);
    this.save("", {});
  }

  search(text) {
    this.text = text;
    this.show();
  }

  // The drawn record that was resolved earlier and has this one in its entity, if there is any.
  resolvedWith(record) {
    const { sheet } = this.panel;
    return sheet.keys.find((key) => {
      const { label, ticks } = sheet.row(key);
      const members = [key, ...Object.keys(ticks).filter((other) => ticks[other] == "yes")];
      return label == "yes" && members.includes(record) && !members.includes(this.key);
    });
  }

  // A tick is yes, unsure or null.
  mark(records, tick) {
    const ticks = { ...this.ticks };
    for (const record of records) {
      // A record brings along the entity that it is in already, and leaves with it.
      const other = (tick == "yes" || ticks[record] == "yes") && this.resolvedWith(record);
      const theirs = other ? { [other]: "yes", ...this.panel.sheet.row(other).ticks } : {};
      for (const key of [record, ...Object.keys(theirs)]) delete ticks[key];
      if (tick) Object.assign(ticks, tick == "yes" && theirs, { [record]: tick });
    }
    delete ticks[this.key];
    // A new member may have partners of its own, so its entity is open again.
    const label = this.label == "yes" && tick != "yes" ? "yes" : "";
    // Asked for before the saving, the next page is there when Enter is pressed.
    this.panel.find({ ...this.request(this.read()), ticks }, ({ records }) => Object.assign(this.records, records));
    this.save(label, ticks);
  }

  save(label, ticks) {
    this.panel.save({ key: this.key, label, ticks, seen: { label: this.label, ticks: this.ticks } });
    Object.assign(this, { label, ticks });
  }

  undoing() {
    const { label, ticks, isDoubting } = this;
    return () => {
      if (ticks != this.ticks) this.save(label, ticks);
      this.isDoubting = isDoubting;
    };
  }

  question() {
    if (this.isDoubting) return "give the number of an unsure candidate, or Enter if you cannot resolve this record.";
    if (this.text) return `the records most like "${this.text}". Tick those of the same entity.`;
    if (this.label == "yes") return "resolved. Tick or untick a record to change that.";
    if (this.label == "unsure") return "marked unsure. Done replaces that.";
    return "tick the records of the same entity, by number or by click.";
  }

  line(record, number) {
    const tick = this.ticks[record];
    const box = actionButton(`tick ${record}`, `${number ?? ""} ${tick == "yes" ? "☑" : "☐"}`.trim());
    const doubt = actionButton(`doubt ${record}`, "?");
    box.setAttribute("aria-pressed", tick == "yes");
    doubt.setAttribute("aria-pressed", tick == "unsure");
    doubt.title = "It may or may not belong";
    const line = make("tr", `ticked-${tick ?? "no"}`, make("th", "", box, doubt), this.origin(record), ...(this.records[record] ?? []).map(markedCell));
    line.dataset.action = `tick ${record}`;
    return line;
  }

  // A record's source, if it has one, and the entity that it is in already.
  origin(record) {
    const id = JSON.parse(record);
    const other = this.resolvedWith(record);
    const parts = [Array.isArray(id) && id[0], other && `with row ${this.panel.sheet.place(other)}`];
    return make("td", "known", parts.filter(Boolean).join(", "));
  }

  // The drawn record is the head of the list, so that its fields stand over the candidates'.
  subject() {
    return "";
  }

  list() {
    if (!this.offered) return make("p", "", "Searching…");
    const head = make("thead", "",
      make("tr", "", ...["", "", ...this.fields].map(fieldHeader)),
      make("tr", "drawn", make("th", "", "drawn"), this.origin(this.key), ...this.records[this.key].map(markedCell)));
    const candidates = this.offered.map((record, at) => this.line(record, (at + 1) % 10));
    const earlier = Object.keys(this.ticks).filter((record) => !this.offered.includes(record));
    const title = (text) => make("tr", "title", Object.assign(make("td", "", text), { colSpan: this.fields.length + 2 }));
    if (!candidates.length) candidates.push(title(this.text ? "Nothing was found." : "No other record is like these."));
    const ticked = earlier.length ? [title("Ticked before"), ...earlier.map((record) => this.line(record))] : [];
    return make("table", "records", head, make("tbody", "candidates", ...candidates), make("tbody", "members", ...ticked));
  }

  remarks() {
    const ticks = Object.values(this.ticks);
    const unsure = ticks.filter((tick) => tick == "unsure").length;
    return [
      `The entity has ${counted(1 + ticks.length - unsure, "record")}${unsure ? `, and perhaps ${unsure} more` : ""}.`,
      "For an unsure candidate, press ? and its number.",
      notShown(this.hidden ?? []),
    ];
  }
}
