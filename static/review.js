// The keys of the review screen and the labeling queue.
// A key presses the control that names it in `data-key`.
const help = document.getElementById("keys");
const keysOn = document.getElementById("keys-on");
const selected = new Set();
let railScroll = 0;
let swapping = false;

const boxes = () => [...document.querySelectorAll(".rail input[name=ops]")];

function showSelection() {
  for (const box of boxes()) box.checked = selected.has(box.value);
  const count = boxes().filter((box) => box.checked).length;
  for (const label of document.querySelectorAll("[data-selected]")) {
    label.textContent = `${count} selected`;
  }
}

function showCurrent() {
  const list = document.querySelector(".rail ol");
  if (!list) return;
  const current = list.querySelector("[aria-current]");
  list.scrollTop = railScroll;
  if (current) {
    const lowest = current.offsetTop + current.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(railScroll, lowest), current.offsetTop);
  }
}

keysOn.checked = localStorage.getItem("review-keys") !== "off";
showCurrent();

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (!keysOn.checked || isTyping || isModified || event.repeat || help.open) return;
  const key = CSS.escape(event.key.toLowerCase());
  // While ops are selected, accepting and rejecting are about them, unless an edit is open.
  const forSelection = selected.size && !document.getElementById("edit");
  const control =
    (forSelection && document.querySelector(`[data-selection-key="${key}"]`)) ||
    document.querySelector(`[data-key="${key}"]`);
  if (!control) return;
  event.preventDefault();
  // While the next op is on its way, a key would decide one that nobody has seen.
  if (swapping || document.querySelector("#review .htmx-request:not([data-poll])")) return;
  if (!control.matches("textarea, select, input:not([type=checkbox])")) return control.click();
  control.focus();
  if ("replaced" in control.dataset) control.select();
  else if (control.type === "textarea") control.selectionStart = control.value.length;
});

// In a correction, Escape hands the keyboard back to the keys, and Enter saves from a short field.
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.isComposing || !target.matches("#correction :is(input, select, textarea)")) return;
  if (key === "Escape") target.blur();
  if (key === "Enter" && target.type !== "textarea") {
    event.preventDefault();
    target.form.requestSubmit();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.dataset.selectionKey !== "w") return;
  event.preventDefault();
  document.querySelector('[data-selection-key="r"]').click();
});

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-help]")) help.showModal();
  const which = event.target.dataset.select;
  if (which) {
    selected.clear();
    for (const box of boxes()) {
      if (which === "all" || which === box.dataset.verdict) selected.add(box.value);
    }
    showSelection();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target === keysOn) localStorage.setItem("review-keys", keysOn.checked ? "on" : "off");
  if (target.name !== "ops") return;
  if (target.checked) selected.add(target.value);
  else selected.delete(target.value);
  showSelection();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  swapping = detail.shouldSwap;
  railScroll = document.querySelector(".rail ol")?.scrollTop ?? 0;
});

document.addEventListener("htmx:afterSwap", () => {
  const waiting = new Set(boxes().map((box) => box.value));
  for (const id of selected) if (!waiting.has(id)) selected.delete(id);
  showSelection();
  showCurrent();
});

document.addEventListener("htmx:afterSettle", () => {
  swapping = false;
});
