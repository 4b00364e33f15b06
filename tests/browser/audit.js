// Returns axe's serious findings in a page's article. axe must be loaded.
async (everyText) => {
  const article = document.querySelector("article.bd-article");
  // axe walks even what it does not judge: folded code and formulas, most of a chapter's elements.
  const formulas = [...article.querySelectorAll("span.math mjx-math")];
  const widths = formulas.map((each) => each.offsetWidth / parseFloat(getComputedStyle(each).fontSize));
  formulas.forEach((each, i) => (each.style.width = `${widths[i]}em`));
  const unseen = article.querySelectorAll("mjx-assistive-mml, details.hide:not([open]) pre");
  for (const each of formulas) each.replaceChildren();
  for (const each of unseen) each.replaceChildren("x"); // an empty box need not take the focus

  // Contrast takes most of its time. Texts with one colour, font and backing have one contrast,
  // so the first and the last of each kind stand for the rest, unless `everyText` is asked for.
  const backings = new Map([[null, ""]]);
  const backing = (element) => {
    if (!backings.has(element)) {
      const { background, opacity, filter } = getComputedStyle(element);
      backings.set(element, [backing(element.parentElement), element.tagName, background, opacity, filter].join());
    }
    return backings.get(element);
  };
  const kinds = new Map();
  const texts = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement: element } = texts.currentNode;
    if (!/[\p{L}\p{N}]/u.test(data) || !element.checkVisibility()) continue; // axe skips mere symbols
    if (element.closest("mjx-container, :disabled, [aria-disabled=true]")) continue; // and these
    if (element.getBoundingClientRect().right <= 0) continue;
    const { color, font } = getComputedStyle(element);
    const kind = [backing(element), color, font, data.trim().length > 1].join();
    kinds.set(kind, [kinds.get(kind)?.[0] ?? element, element]);
  }
  for (const element of [...kinds.values()].flat()) element.dataset.sample = "";
  const selector = everyText ? "*" : "[data-sample], input, textarea, select";
  axe.configure({ rules: [{ id: "color-contrast", selector }] });

  const context = { include: [article], exclude: ["mjx-container"] };
  const { violations } = await axe.run(context, { resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes: [first] }) => [id, first.html.slice(0, 200), first.failureSummary]);
}
