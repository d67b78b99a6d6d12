// Filtering and selecting in lists. Without this, the same forms work through their buttons.
const ticks = (form) => [...document.querySelectorAll(`input[name="${form.dataset.selects}"]`)];

function showCount() {
  for (const form of document.querySelectorAll("[data-selects]")) {
    const count = ticks(form).filter((tick) => tick.checked).length;
    const all = document.querySelector(`[data-ticks-all="${form.dataset.selects}"]`);
    if (all) all.checked = count > 0 && count === ticks(form).length;
    const label = form.querySelector("[data-count]");
    if (label) label.textContent = `${count} selected`;
    for (const button of form.querySelectorAll("[data-least]")) {
      button.disabled = count < Number(button.dataset.least);
    }
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-auto-submit] select")) target.form.requestSubmit();
  if (target.dataset.ticksAll) {
    for (const tick of document.getElementsByName(target.dataset.ticksAll)) tick.checked = target.checked;
  }
  if (target.type === "checkbox") showCount();
});

document.addEventListener("click", ({ target }) => {
  const form = target.closest("[data-selects]");
  if (!form || !target.matches("button")) return;
  if (target.dataset.tick) {
    for (const tick of ticks(form)) tick.checked = target.dataset.tick === "all";
    showCount();
  }
  // Only the field that belongs to the pressed button has to be filled in.
  for (const field of form.querySelectorAll(".joined input")) {
    field.required = field.name === target.dataset.needs;
  }
});

// "All 120" first lists them, so that whoever decides has seen each one.
if (location.hash === "#tick-all") {
  history.replaceState(null, "", location.pathname + location.search);
  document.querySelector('[data-tick="all"], [data-ticks-all]')?.click();
}

// An address holds only the filters that are set.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-auto-submit]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

document.addEventListener("htmx:afterSettle", showCount);
addEventListener("pageshow", showCount);

// On a phone the tabs scroll, and the current one may lie off to the right.
for (const link of document.querySelectorAll("nav > [aria-current]:not([aria-current=false])")) {
  const nav = link.parentElement;
  const offset = link.getBoundingClientRect().left - nav.getBoundingClientRect().left;
  nav.scrollLeft = offset - (nav.clientWidth - link.clientWidth) / 2;
}
