// Telling text from answers, on a sheet that can be searched. No letter is a command there, so a word
// never answers anything. But text may also start with a number, as "25 de Mayo" does, and a number
// is an answer at once. So the keys of one run can be taken back when the next one shows it to be text.

const PAUSE = 500; // milliseconds between two keys that end a run. It takes longer to read a row

// Dead is the first key of an accented letter, and Process is any key of an input method.
function startsText({ key }) {
  return /^(Dead|Process|[^\d?+])$/u.test(key);
}

class KeyRun {
  #keys = []; // each with what puts the page back as it was before that key
  #last = 0;

  add({ key, timeStamp }, page) {
    if (timeStamp - this.#last > PAUSE || key.length > 1) this.#keys = [];
    if (key.length == 1) this.#keys.push({ key, undo: page?.undoing() });
    this.#last = timeStamp;
  }

  // Gives the text of the keys that came without a pause before this one.
  takeBack({ timeStamp }) {
    const keys = timeStamp - this.#last > PAUSE ? [] : this.#keys;
    this.#keys = [];
    for (const { undo } of keys.toReversed()) undo?.();
    return keys.map(({ key }) => key).join("");
  }
}
