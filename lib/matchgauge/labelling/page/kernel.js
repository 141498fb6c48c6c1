// Requests to the kernel, and whether it still replies.

const QUIET = 2000; // milliseconds without a message, after which we ask for a sign of life
const PATIENCE = 3000; // and without a reply, after which no more answers are taken

class Kernel {
  isSilent = false;
  #waiting = new Map(); // for each request without a reply, what to do with that reply
  #lastSign = 0;

  // `hear` gets every reply, also those to other views of the same widget.
  constructor(model, hear, onSilence) {
    this.model = model;
    this.onSilence = onSilence;
    this.receive = (reply) => {
      const then = this.#waiting.get(reply.id);
      this.#waiting.delete(reply.id);
      this.#lastSign = performance.now();
      hear(reply);
      then?.(reply);
      this.#setSilent(false);
    };
    model.on("msg:custom", this.receive);
  }

  ask(call, request, then) {
    const id = `${Math.random()}`;
    if (!this.#waiting.size) this.#lastSign = performance.now();
    this.#waiting.set(id, then);
    try {
      this.model.send({ ...request, call, id });
    } catch {
      this.#setSilent(true); // Jupyter has dropped the connection
    }
  }

  // A kernel that was shut down or restarted does not say so, and only a question shows it.
  check() {
    const silence = performance.now() - this.#lastSign;
    if (!this.#waiting.size && silence > QUIET) this.ask("ping", {});
    else if (silence > PATIENCE) this.#setSilent(true);
  }

  #setSilent(isSilent) {
    if (isSilent == this.isSilent) return;
    this.isSilent = isSilent;
    this.onSilence();
  }

  close() {
    this.model.off("msg:custom", this.receive);
  }
}
