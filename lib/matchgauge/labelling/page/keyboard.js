// Which keys are the widget's. JupyterLab has a command on nearly every letter and digit.
// When its tab comes back it focuses the cell around the widget, where "0 0" restarts the kernel.
// So the widget keeps the keys from a click inside it until Escape, or a click elsewhere in the notebook.

function holdKeys(root, onKey, signal) {
  let isHolding = false;
  const isOurs = (target) =>
    root.contains(target) || (isHolding && target?.contains(root) && root.offsetParent != null);
  const show = () => root.classList.toggle("listening", Boolean(isOurs(document.activeElement)));
  // On the window, and on the way down, we hear an event before JupyterLab does.
  const listen = (type, listener) => window.addEventListener(type, listener, { capture: true, signal });

  listen("pointerdown", ({ target }) => {
    if ((root.closest(".jp-Notebook") ?? document.body).contains(target)) isHolding = root.contains(target);
    show();
  });
  listen("focusin", ({ target }) => {
    isHolding ||= root.contains(target);
    show();
  });
  listen("keydown", (event) => {
    if (!isOurs(event.target) || event.key == "Tab" || event.ctrlKey || event.metaKey || event.altKey) return;
    const isTyping = event.target.matches("input");
    if (!isTyping && (event.key == "Escape" || (event.key == "Enter" && event.shiftKey))) {
      isHolding = false;
      if (root.contains(event.target)) root.parentElement.closest("[tabindex]")?.focus();
      return show();
    }
    event.stopPropagation();
    if (!root.contains(event.target)) root.focus({ preventScroll: true });
    onKey(event);
  });
}
