// Improve a prompt: keeps the estimate up to date, and asks for graded answers when that is wanted.
const form = document.getElementById("improve");
const sample = document.getElementById("sample");
const outdated = document.getElementById("outdated");
let changes = 0; // so far
let graded = 0; // when the answers were asked for

function changed() {
  changes += 1;
  showIfOutdated();
  document.getElementById("refusal").replaceChildren();
}

function showIfOutdated() {
  outdated.hidden = graded === changes || !sample.querySelector("table");
}

function refreshEstimate() {
  htmx.trigger(document.body, "improve:changed");
}

function gradeIfReady() {
  if (document.querySelector("#outcome .examples")) document.getElementById("grade").click();
}

document.addEventListener("change", ({ target }) => {
  if (target.form !== form) return;
  refreshEstimate();
  if (target.name === "student" && target.value === "builtin") gradeIfReady(); // it costs nothing
});

document.addEventListener("input", ({ target }) => {
  if (target.form === form && target.name !== "name") changed();
});

document.addEventListener("improve:tested", () => {
  changed();
  refreshEstimate();
  gradeIfReady();
});

document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.id === "grade") graded = changes;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === sample) showIfOutdated();
  if (target.id === "examples") changed();
  if (target.id === "models") refreshEstimate();
});

document.addEventListener("click", ({ target }) => {
  if (target.type === "file") target.value = ""; // or choosing the same file again would do nothing
});

// Enter in a box about the file applies it. It must not start a job.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("#examples input")) return;
  event.preventDefault();
  event.target.dispatchEvent(new Event("change", { bubbles: true }));
});
