// The page for a row that gets a label: a pair, or a placename with its places.

const LABEL_KEYS = { y: "yes", n: "no", 0: "no", u: "unsure", "?": "unsure" };

class LabelPage {
  static words = { yes: "yes", no: "no", unsure: "unsure" };
  typed = ""; // the digits so far, where there are ten places or more
  found = null; // the result of a search, which stands in for the row's own places

  constructor(panel, key) {
    this.panel = panel;
    this.key = key;
    this.row = panel.sheet.row(key);
    this.seen = this.row.label; // the label that is shown, which alone an answer may replace
  }

  get places() {
    return this.found?.places ?? this.row.places;
  }

  // Among several places or none, a yes would not say which.
  get takesYes() {
    return !this.found && (this.places?.length ?? 1) == 1;
  }

  get prompt() {
    if (this.row.places) return this.row.searchable ? "Type a name, or id:2761369" : "Type id:2761369";
  }

  buttons() {
    const [yes, no, unsure] = this.places ? "10?" : "YNU"; // among places, a letter starts a search
    return [
      Object.assign(actionButton("yes", `Yes (${yes})`), { disabled: !this.takesYes }),
      actionButton("no", `No (${no})`),
      actionButton("unsure", `Unsure (${unsure})`),
    ];
  }

  // Were 12 taken as it is typed, its 2 would answer the next row.
  actionFor(key) {
    const typed = this.typed;
    this.typed = "";
    if (this.places?.length > 9 && /^\d$/.test(key)) {
      this.typed = typed + key;
      return "wait";
    }
    if (typed && key == "enter") return +typed ? `${+typed}` : "no";
    if (typed) return "wait";
    return LABEL_KEYS[key] ?? key.match(/^[1-9]$/)?.[0];
  }

  act(action) {
    let label = action == "clear" ? "" : action;
    if (action > 0 && this.places) {
      const place = this.places[action - 1];
      if (!place) return this.panel.tell(`There is no place ${action}.`);
      if (this.found) label = `id:${place.id}`;
    } else if (action > 1 || (action == "yes" && !this.takesYes)) {
      return;
    }
    if (action == "no" && this.found) return this.search(""); // none of the places that were found
    if (action == "clear" && this.seen) this.panel.tell(`Cleared the label "${this.seen}" of row ${this.panel.sheet.place(this.key)}.`);
    this.answer(label == "1" ? "yes" : label);
  }

  answer(label) {
    this.panel.save({ key: this.key, label, seen: this.seen });
    this.panel.turnTo(label ? this.panel.sheet.unchecked()[0] : this.key);
  }

  undoing() {
    const { panel, key, seen } = this;
    return () => {
      const { label } = panel.sheet.row(key);
      if (label != seen) panel.save({ key, label: seen, seen: label });
      panel.turnTo(key);
    };
  }

  search(text) {
    const id = text.match(/^id:\s*(\S.*)/i)?.[1];
    if (id && !this.panel.isReadable()) return;
    if (!text) this.found = null;
    else if (!this.row.searchable && id) this.answer(`id:${id}`);
    else if (!this.row.searchable) this.panel.tell("To search by name, give mg.review the gazetteer: gazetteer=matches.gazetteer.");
    else {
      this.panel.find({ text }, (found) => {
        if (id && found.hits == 1) {
          this.answer(`id:${found.places[0].id}`);
          return this.panel.tell(`Row ${this.panel.sheet.place(this.key)} is linked to ${placeInWords(found.places[0])}.`);
        }
        this.found = { ...found, text };
        this.panel.restartClock();
      });
    }
  }

  question() {
    const count = this.places?.length ?? 1;
    const how = count > 9 ? `Type its number and Enter, or 0 for none. ${this.typed}` : "Give its number, or 0 for none.";
    if (this.found) return count ? `is it one of these? ${how}` : "nothing was found. 0 leads back.";
    if (this.seen) return `labelled ${count > 1 && this.seen == "yes" ? 1 : this.seen}. An answer replaces that. ${this.typed}`;
    if (count > 1) return `which place is it? ${how}`;
    return count ? "is this a match?" : "there is no place to offer. Search for one, or 0 leaves it unlinked.";
  }

  // What stays in view while the list scrolls.
  subject() {
    const lines = this.row.lines.map(({ name, sides, sign }) => {
      const cells = sides.map(markedCell);
      if (cells.length == 1) cells[0].colSpan = 3;
      else cells.splice(1, 0, make("td", "sign", sign));
      return make("tr", "", make("th", "", name), ...cells);
    });
    return make("table", "fields", make("tbody", "", ...lines));
  }

  list() {
    const lines = (this.places ?? []).map((place, at) => {
      const text = place.text ?? placeInWords(place);
      return make("tr", "", make("th", "", actionButton(at + 1, at + 1)), make("td", "", text, " ", pageLink(place.uri)));
    });
    return make("table", "places", make("tbody", "", ...lines));
  }

  remarks() {
    const { match_hits, match_rows, match_reason } = this.row.match ?? {};
    const hits = Number(this.found?.hits ?? match_hits);
    const narrow = this.found ? "Add a comma and the area or country code." : "Search for the others.";
    return [
      hits > this.places?.length && `Only ${this.places.length} of ${counted(hits, "place")} are shown. ${narrow}`,
      match_reason && `In doubt: ${match_reason}.`,
      match_rows > 1 && `The answer holds for ${counted(+match_rows, "row")} of the list.`,
      notShown(this.row.hidden),
    ];
  }
}

// As the sheet describes its own places.
function placeInWords({ name, area, country, id, population, lat, lon }) {
  const parts = [`${[name, area, country].filter(Boolean).join(", ")} [${id}]`];
  if (population > 0) parts.push(`${population.toLocaleString("en")} people`);
  if (lat != null && lon != null) parts.push(`at ${lat.toFixed(3)}, ${lon.toFixed(3)}`);
  return parts.join("; ");
}
