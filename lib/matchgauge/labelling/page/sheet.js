// The sheet as the page knows it: the rows in the file, and over them the answers on their way there.
// The page turns at once, so a key always answers the row on the screen, however slow the saving.

class Sheet {
  name = "";
  next = ""; // the step after the last row
  keys = [];
  saved = {}; // the rows in the file, by key
  unsaved = []; // answers on their way, the oldest first
  failed = [];
  problem = "";
  #waiting = null; // the last of the unsaved answers, until it is sent
  #answered = new Set(); // keys, in the order of their first answers

  hear({ name, next, keys, changed }) {
    if (!keys) return;
    this.saved = Object.fromEntries(keys.map((key) => [key, changed[key] ?? this.saved[key]]));
    Object.assign(this, { name, next, keys });
  }

  has(key) {
    return Boolean(this.saved[key]);
  }

  row(key) {
    const row = { ...this.saved[key] };
    for (const { key: answered, label, ticks } of this.unsaved) {
      if (answered == key) Object.assign(row, { label, ticks });
      else if (label == "yes" && ticks?.[key] == "yes") row.label = label; // it is in that entity
    }
    return row;
  }

  place(key) {
    const { tab, number } = this.saved[key];
    return this.keys.some((other) => this.saved[other]?.tab != tab) ? `${number} of ${tab}` : `${number}`;
  }

  unchecked() {
    return this.keys.filter((key) => !this.row(key).label);
  }

  // What Back leads through: the answers before the row to check, those given here, and that row.
  // A record that was resolved along with an earlier one was never asked about, and is passed over.
  trail() {
    const [open] = this.unchecked();
    const [earlier, members] = [[], new Set()];
    for (const key of this.keys) {
      if (key == open) break;
      if (!this.#answered.has(key) && !members.has(key)) earlier.push(key);
      const { label, ticks = {} } = this.row(key);
      for (const other in ticks) if (label == "yes" && ticks[other] == "yes") members.add(other);
    }
    return [...earlier, ...[...this.#answered].filter((key) => this.has(key) && this.row(key).label), open];
  }

  // While one answer is being saved, those that follow for one row wait and become one. So quick ticks
  // make no queue, behind which a search would have to wait.
  send(kernel, answer, then) {
    this.#answered.add(answer.key);
    if (this.#waiting?.key == answer.key) return Object.assign(this.#waiting, answer, { seen: this.#waiting.seen });
    const flush = () => {
      const sent = this.#waiting;
      this.#waiting = null;
      if (sent) kernel.ask("answer", sent, ({ problem }) => {
        this.#settle(sent, problem);
        flush();
        then();
      });
    };
    flush();
    this.unsaved.push((this.#waiting = answer));
    if (this.unsaved.length == 1) flush();
  }

  #settle(answer, problem) {
    this.unsaved = this.unsaved.filter((each) => each != answer);
    if (problem) {
      this.failed.push(answer);
      this.problem ||= problem;
    } else {
      this.failed = this.failed.filter((each) => each.key != answer.key);
    }
  }

  // The failed answers to send again: those whose row is still there, and has no other answer.
  retries() {
    const byKey = new Map();
    // Of several for one row the last counts, and the file is as the first one saw it.
    for (const answer of this.failed) {
      byKey.set(answer.key, { ...answer, seen: (byKey.get(answer.key) ?? answer).seen });
    }
    this.failed = [];
    this.problem = "";
    return [...byKey.values()].filter(({ key, seen }) => {
      if (!this.has(key)) return false;
      const { label, ticks = {} } = this.saved[key];
      return ["", seen.label ?? seen].includes(label) && Object.keys(ticks).every((each) => each in seen.ticks);
    });
  }

  tally(words) {
    const kinds = this.keys.map((key) => this.saved[key]).filter((row) => row?.label).map(kindOf);
    const counts = Object.entries(words).map(([kind, word]) => `${kinds.filter((k) => k == kind).length} ${word}`);
    const corrected = kinds.filter((kind) => kind == "corrected").length;
    if (corrected) counts.push(`${corrected} wrong and corrected`);
    const saving = this.unsaved.length ? ", saving…" : "";
    return [kinds.length, `${this.name}: ${kinds.length} of ${this.keys.length} saved (${counts.join(", ")})${saving}`];
  }
}

// To choose a place is a yes, unless the row has a match and that is another place.
function kindOf({ label, places, pick }) {
  const id = label.match(/^id:\s*(.*)/i)?.[1];
  if (id == null) return label > 1 ? "yes" : label;
  const match = pick == "open" ? null : places?.[0]?.id;
  const bare = id.match(/geonames\.org\/(\d+)/i)?.[1] ?? id;
  return match == null || [id, bare].includes(match) ? "yes" : "corrected";
}
