// Making elements. Text enters the page only through append, so it is never taken for markup.

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// Elements that would be the same stay, since a click or a selection may have begun on them.
function fill(element, ...children) {
  const fresh = element.cloneNode(false);
  fresh.append(...children);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

// A table cell from pieces of text, each of which says whether it differs from its counterpart.
function markedCell(pieces) {
  return make("td", "", ...pieces.map(([text, differs]) => (differs ? make("mark", "", text) : text)));
}

// A name such as date_of_birth may break after each part, so that more fields fit.
function fieldHeader(name) {
  return make("th", "", ...name.split(/(?<=_)/).flatMap((part) => [part, make("wbr", "")]));
}

function actionButton(action, text) {
  const button = make("button", "", text);
  button.dataset.action = action;
  return button;
}

// A gazetteer is someone else's file, so only an address on the web becomes a link.
function pageLink(address) {
  if (!/^https?:\/\//i.test(address ?? "")) return "";
  return Object.assign(make("a", "", "its page"), { href: address, target: "_blank", rel: "noreferrer" });
}

function notShown(names) {
  return names.length ? `Not shown: ${names.join(", ")}. Choose the fields with fields=[…].` : "";
}

function counted(number, thing) {
  return `${number.toLocaleString("en")} ${thing}${number == 1 ? "" : "s"}`;
}

// Whether the top of an element is in the window, with nothing over it.
function isOnScreen(element) {
  const { left, top, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(left + 4, top + Math.min(height / 2, 10)));
}
