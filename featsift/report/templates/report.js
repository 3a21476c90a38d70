"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  };
  // "worst area" finds worst_area.
  const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/[\s_]+/g, " ").trim();
  const page = Number(byId("all-decisions").dataset.page);
  const scroller = byId("results");
  const all = JSON.parse(byId("all-decisions").textContent).map(([name, outcome, stage, reason]) => (
    { name, outcome, stage, reason, key: folded(name), text: folded(`${name} ${stage} ${reason.join("")}`) }
  ));
  let matches = all;

  // A reason comes as text and names by turns.
  const prose = (parts) => parts.map((part, at) => element(at % 2 ? "code" : "span", "typed", part));

  function row({ name, outcome, stage, reason }) {
    return element("tr", "",
      element("td", "name", element("code", "", name)),
      element("td", "", element("span", `tag ${outcome}`, outcome)),
      element("td", "stage", stage),
      element("td", "reason", ...prose(reason)));
  }

  // Only the rows in view are in the document, so that 50,000 decisions search at once.
  function extend(count) {
    const rows = byId("rows");
    rows.append(...matches.slice(rows.children.length, rows.children.length + count).map(row));
    const [shown, found, total] = [rows.children, matches, all].map((each) => each.length.toLocaleString("en"));
    const filters = ["search", "outcome", "stage"].map((id) => byId(id).value.trim()).filter(Boolean);
    const scope = filters.length ? ` that match “${filters.join("”, “")}”, of ${total} in all` : "";
    byId("count").textContent = matches.length ? `Showing ${shown} of ${found}${scope}.` : "No decision matches.";
    byId("more").hidden = rows.children.length === matches.length;
  }

  // The name itself, then names that hold the phrase, names that hold its words, and reasons.
  function rank({ key }, query, words) {
    if (key === query) return 0;
    if (key.includes(query)) return 1;
    return words.every((word) => key.includes(word)) ? 2 : 3;
  }

  function search() {
    const query = folded(byId("search").value);
    const words = query.split(" ");
    const [outcome, stage] = [byId("outcome").value, byId("stage").value];
    const ranked = [[], [], [], []];
    for (const each of all) {
      if ((outcome && each.outcome !== outcome) || (stage && each.stage !== stage)) continue;
      if (words.every((word) => each.text.includes(word))) ranked[query ? rank(each, query, words) : 3].push(each);
    }
    ranked[1].sort((a, b) => a.key.length - b.key.length);
    matches = ranked.flat();
    byId("rows").replaceChildren();
    extend(page);
    scroller.scrollTop = 0;
  }

  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) extend(page);
  });
  for (const id of ["search", "outcome", "stage"]) byId(id).addEventListener("input", search);
  byId("more").addEventListener("click", () => extend(10 * page));
  document.querySelector(".controls").hidden = false;
  search();

  for (const block of navigator.clipboard ? document.querySelectorAll(".code") : []) {
    const button = element("button", "", "Copy");
    button.addEventListener("click", () => {
      navigator.clipboard.writeText(block.querySelector("pre").textContent).then(
        () => (button.textContent = "Copied"),
        () => getSelection().selectAllChildren(block.querySelector("pre")));
    });
    button.addEventListener("blur", () => (button.textContent = "Copy"));
    block.append(button);
  }
})();
