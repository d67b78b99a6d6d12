// What every page shares: the theme switch, copying, menus, editors' keys, questions and failures.
const failure = document.getElementById("failure");
let failed = null; // the element whose request the banner is about

function toast(text) {
  const line = document.createElement("p");
  line.textContent = text;
  document.getElementById("toasts").replaceChildren(line);
}

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied.");
  } catch {
    // Browsers offer the clipboard only to secure pages.
    getSelection().selectAllChildren(source);
    toast("Selected. Press Ctrl+C to copy.");
  }
}

for (const themeSwitch of document.querySelectorAll("[data-theme-switch]")) {
  themeSwitch.value = document.documentElement.dataset.theme;
  themeSwitch.addEventListener("change", () => {
    localStorage.setItem("theme", themeSwitch.value);
    document.documentElement.dataset.theme = themeSwitch.value;
    document.dispatchEvent(new Event("desk:theme"));
  });
}

function closeOtherMenus({ target }) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
}

document.addEventListener("focusin", closeOtherMenus); // or it would cover what has the focus

document.addEventListener("click", (event) => {
  closeOtherMenus(event);
  const control = event.target.closest("[data-copy], [data-remove], [data-retry], [data-dismiss]");
  if (!control) return;
  event.preventDefault();
  if ("copy" in control.dataset) copy(document.getElementById(control.dataset.copy));
  else if ("remove" in control.dataset) control.closest(control.dataset.remove).remove();
  else failure.hidden = true;
  if ("retry" in control.dataset) retry();
});

// A provider's preset fills in a connection's URL, and leaves the focus where typing comes next.
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.baseUrl) return;
  const url = target.form.querySelector("[name$=base_url]");
  const model = target.form.querySelector("[name$=model]");
  url.value = target.dataset.baseUrl;
  model.placeholder = target.dataset.modelHint;
  const gap = url.value.match(/RESOURCE/);
  (gap ? url : model).focus();
  if (gap) url.setSelectionRange(gap.index, gap.index + gap[0].length);
});

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.closest("textarea")?.form.requestSubmit();
  } else if (event.key === "Escape" && !document.querySelector("dialog[open]")) {
    const menu = document.querySelector(".menu[open]");
    // In a field with suggestions, Escape closes those.
    const editor = event.target.list ? null : event.target.closest(".editor, .card");
    const cancel = editor?.querySelector("[data-escape]");
    if (menu) {
      menu.open = false;
      menu.querySelector("summary").focus();
    } else if (cancel) cancel.click();
    else if (!event.target.list) event.target.closest("input")?.blur();
  }
});

function retry() {
  const { element, submitter } = failed;
  if (!element.isConnected) location.reload();
  else if (element instanceof HTMLFormElement) element.requestSubmit(submitter);
  else element.dispatchEvent(new MouseEvent(element.matches("a, button") ? "click" : "change"));
}

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  const { xhr, elt, requestConfig } = detail;
  if (detail.successful && (failed?.element === elt || !elt.matches("[data-poll]"))) {
    failure.hidden = true;
  }
  if (detail.failed) {
    const isExplained = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    showFailure(
      isExplained ? xhr.responseText : `The server answered with error ${xhr.status}.`,
      elt,
      requestConfig,
    );
    failure.querySelector("[data-sign-in]").hidden = xhr.status !== 401;
  }
});

document.addEventListener("htmx:sendError", ({ detail }) => {
  showFailure("The server could not be reached.", detail.elt, detail.requestConfig);
});

function showFailure(text, element, request) {
  // Retry is for what the person did, and not for a check that failed after it.
  if (!failure.hidden && element.matches("[data-poll]") && failed?.element.isConnected) return;
  failed = { element, submitter: request.triggeringEvent?.submitter };
  failure.querySelector("span").textContent = text;
  failure.querySelector("[data-sign-in]").hidden = true;
  failure.hidden = false;
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "question") target.querySelector("dialog").showModal();
});

// A second click on a slow form would send it twice, and start two jobs.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || (event.submitter?.formMethod || form.method) !== "post") return;
  if (form.classList.contains("htmx-request")) event.preventDefault();
  form.classList.add("htmx-request");
});

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll(".htmx-request")) {
    form.classList.remove("htmx-request");
  }
});

// A browser cannot say what is wrong with a field that is folded away.
document.addEventListener(
  "invalid",
  ({ target }) => {
    for (const fold of document.querySelectorAll("details")) {
      if (fold.contains(target)) fold.open = true;
    }
  },
  true,
);
