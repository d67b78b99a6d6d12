// The one guard of typed text. It covers every form that posts, with no markup of its own.
//
// Leaving the page asks first. A swap carries the text into the same field of the new form, and
// asks if there is none. The server marks with `data-unsaved` the text that it sent back unsaved.
// A form with `data-scratch` holds nothing to save, such as a search: it is carried, but never asks.
(() => {
  const TEXT = ["textarea", "text", "password", "number", "url", "email"];
  const CHOICE = ["checkbox", "radio", "select-one"];
  let leaving = null; // the form whose sending takes us off the page
  const carried = new WeakMap(); // by request: what its swap is about to remove
  let choices = []; // kept by position; they outlast a swap that has no form

  const fieldsIn = (root) =>
    [...root.querySelectorAll("input[name], textarea[name], select[name]")].filter(
      (field) => field.form?.getAttribute("method") === "post",
    );

  // What a field is known by, before and after a swap.
  const address = ({ form, name }) =>
    `${(form.getAttribute("action") ?? "").split("#")[0]} ${name}`;

  const isText = (field) => TEXT.includes(field.type);
  const isTick = (field) => field.type === "checkbox" || field.type === "radio";
  // Not `form.dataset`, which a field of that name hides.
  const asks = (field) => isText(field) && !field.form.hasAttribute("data-scratch");

  function isChanged(field) {
    if (isTick(field)) return field.checked !== field.defaultChecked;
    if (isText(field)) {
      const isTyped = field.value !== field.defaultValue || "unsaved" in field.dataset;
      return isTyped && field.value.trim() !== "";
    }
    if (field.type !== "select-one") return false;
    const first = [...field.options].findLastIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(first, 0);
  }

  const unsavedIn = (root) => fieldsIn(root).filter((field) => asks(field) && isChanged(field));
  const mayDiscard = (fields) => !fields.length || confirm("Discard what you typed?");

  function counterpart(field, others) {
    const isSame = (other) =>
      address(other) === address(field) &&
      other.type === field.type &&
      (!isTick(field) || other.value === field.value);
    return others.find(isSame);
  }

  // The server answers for what it is sent. A poll only looks at it.
  function isSent(field, { elt, formData, verb }) {
    if (elt.matches("[data-poll]")) return false;
    const lines = (text) => String(text).replaceAll("\r\n", "\n");
    if (isTick(field)) return verb === "post";
    return formData.getAll(field.name).map(lines).includes(field.value);
  }

  function setLike(field, old) {
    if (isTick(field)) field.checked = old.checked;
    else if (isText(field) || [...field.options].some((option) => option.value === old.value)) {
      field.value = old.value;
    }
    if (isText(field)) field.closest("details")?.setAttribute("open", ""); // so that it is seen
    announce(field);
  }

  // So that estimates and previews follow.
  function announce(field) {
    field.dispatchEvent(new Event("input", { bubbles: true }));
    if (!isText(field)) field.dispatchEvent(new Event("change", { bubbles: true }));
  }

  // Under another encoding a file has the same columns, though their names may read differently.
  function restoreByPosition(fields) {
    for (const name of new Set(choices.map((field) => field.name))) {
      const [old, now] = [choices, fields].map((all) => all.filter((field) => field.name === name));
      if (old.length !== now.length) continue;
      now.forEach((field, place) => {
        if (isTick(field)) field.checked = old[place].checked;
        else if (field.length === old[place].length) field.selectedIndex = old[place].selectedIndex;
      });
      announce(now[0]);
    }
    choices = [];
  }

  // Signing in again, in another tab, replaces the token that this page was given.
  function renewTokens() {
    const token = document.cookie.match(/(?:^|; )desk_csrf=([^;]+)/)?.[1];
    if (!token) return;
    for (const field of document.getElementsByName("csrfmiddlewaretoken")) field.value = token;
  }

  addEventListener("beforeunload", (event) => {
    if (unsavedIn(document).some((field) => field.form !== leaving)) {
      event.preventDefault();
      leaving?.classList.remove("htmx-request"); // whoever stays may send it later
    }
    leaving = null;
  });

  document.addEventListener("submit", renewTokens, true);
  document.addEventListener("htmx:confirm", renewTokens);

  addEventListener("submit", (event) => {
    if (!event.defaultPrevented) leaving = event.target;
  });

  // Names the typed fields, so that a page which refuses the whole request can show them.
  document.addEventListener("formdata", ({ target, formData }) => {
    if (target !== leaving) return;
    for (const field of fieldsIn(document)) {
      const isTyped = field.form === target && isText(field) && isChanged(field);
      if (isTyped && field.type !== "password") formData.append("unsaved", field.name);
    }
  });

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    const own = detail.elt.closest("form");
    const typed = fieldsIn(document).filter((field) => isText(field) && isChanged(field));
    if (!typed.length) return;
    const isElsewhere = typed.some((field) => field.form !== own && asks(field));
    detail.headers["Unsaved-Text"] = isElsewhere ? "elsewhere" : "here";
  });

  // A write is asked about beforehand, as it cannot be taken back once the answer is here.
  document.addEventListener("htmx:beforeRequest", (event) => {
    const { elt, target, requestConfig: request } = event.detail;
    if (request.verb === "get" || elt.matches("[data-poll]")) return;
    if (!mayDiscard(unsavedIn(target).filter((field) => !isSent(field, request)))) {
      event.preventDefault();
    } else request.isAgreed = true;
  });

  document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, elt } }) => {
    const leaves = xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh");
    if (leaves && xhr.status < 400) leaving = elt.closest("form");
  });

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const { target, requestConfig: request } = detail;
    const adds = request.elt.getAttribute("hx-swap")?.startsWith("beforeend");
    if (!detail.shouldSwap || adds) return;
    const fields = fieldsIn(target);
    const changed = fields.filter((field) => isChanged(field) && !isSent(field, request));
    const unsaved = request.isAgreed ? [] : changed.filter(asks);
    if (unsaved.length) {
      const coming = fieldsIn(new DOMParser().parseFromString(detail.serverResponse, "text/html"));
      detail.shouldSwap = mayDiscard(unsaved.filter((field) => !counterpart(field, coming)));
      if (!detail.shouldSwap) return;
    }
    if ([...request.elt.querySelectorAll("[data-keeps-choices]")].some(isChanged)) {
      const picked = fields.filter((field) => CHOICE.includes(field.type) && field.closest("#reading"));
      if (picked.length) choices = picked;
    }
    // A removed field has no form any more, so what it is known by is noted now.
    const noted = changed.map((field) => {
      const { form, name, type, value, checked } = field;
      return { field, form, name, type, value, checked };
    });
    carried.set(detail.xhr, noted);
  });

  document.addEventListener("htmx:afterSettle", ({ detail: { xhr } }) => {
    const fields = fieldsIn(document);
    for (const old of carried.get(xhr)?.splice(0) ?? []) {
      const field = !old.field.isConnected && counterpart(old, fields);
      if (field) setLike(field, old);
    }
    if (choices.length && !choices[0].isConnected && document.getElementById("reading")) {
      restoreByPosition(fields);
    }
  });

  // Before desk.js removes the editor that this control is in.
  document.addEventListener(
    "click",
    (event) => {
      const control = event.target.closest("[data-remove]");
      if (!control || mayDiscard(unsavedIn(control.closest(control.dataset.remove)))) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
})();
