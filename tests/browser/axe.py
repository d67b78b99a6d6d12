"""Running axe-core on a page."""

from axe_playwright_python.sync_playwright import Axe

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
# Only the rules with serious or critical findings are run.
# Of those, only the few below can change with the theme or the width.
BY_LOOK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
FINDINGS = """async ([only, exclude]) => {
  const repeats = ":is(tbody > tr, .events > li, .opblock-tag-section):nth-child(n+9)";
  for (const row of document.querySelectorAll(repeats)) row.remove();  // they only cost time
  const isGrave = (rule) => rule.enabled && ["serious", "critical"].includes(rule.impact);
  const isSettled = (rule) => !rule.tags.includes("experimental");
  const runOnly = only ?? axe._audit.rules.filter(isGrave).filter(isSettled).map(({id}) => id);
  while ([...document.querySelectorAll(".main-svg")].some(svg => svg.clientWidth > innerWidth)) {
    if (performance.now() > 60_000) return ["a chart does not follow the window"];
    await new Promise(requestAnimationFrame);
  }
  const options = {runOnly, resultTypes: ["violations"], selectors: false, preload: false};
  const violations = runOnly.length ? (await axe.run({exclude}, options)).violations : [];
  const found = violations.map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 160)}`);
  const {scrollWidth, clientWidth} = document.documentElement;
  return scrollWidth > clientWidth ? [...found, "scrolls sideways"] : found;
}"""
UNFOLD = "document.querySelectorAll('details.fold').forEach((fold) => (fold.open = true))"
AXE = Axe().axe_script


def findings(page, exclude=(), by_look=BY_LOOK):
    """Of the page as it stands. Axe is evaluated, since the content policy refuses a script tag."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE)
    page.evaluate(UNFOLD)
    found = [f"light, desktop: {one}" for one in page.evaluate(FINDINGS, [None, exclude])]
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    found += [f"dark, phone: {one}" for one in page.evaluate(FINDINGS, [by_look, exclude])]
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(DESKTOP)
    return found
