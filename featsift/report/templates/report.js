"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  };
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const page = Number(byId("all-decisions").dataset.page);
  const all = JSON.parse(byId("all-decisions").textContent).map(([name, kept, stage, reason]) => {
    const outcome = kept ? "kept" : "dropped";
    return { name, outcome, stage, reason, key: folded(name), text: folded(`${name} ${stage} ${reason}`) };
  });
  let matches = all;

  function prose(sentence) {
    const parts = sentence.split("`");
    if (!("marked" in byId("all-decisions").dataset) || parts.length % 2 === 0) return [sentence];
    return parts.map((part, at) => (at % 2 ? element("code", "", part) : part));
  }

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
    const [shown, found] = [rows.children.length, matches.length].map((n) => n.toLocaleString("en"));
    byId("count").textContent = matches.length ? `Showing ${shown} of ${found}.` : "No decision matches.";
    byId("more").hidden = rows.children.length === matches.length;
  }

  function search() {
    const query = folded(byId("search").value).trim();
    const words = query.split(/\s+/);
    const [outcome, stage] = [byId("outcome").value, byId("stage").value];
    const exact = [], named = [], others = [];
    for (const each of all) {
      if ((outcome && each.outcome !== outcome) || (stage && each.stage !== stage)) continue;
      if (!words.every((word) => each.text.includes(word))) continue;
      (each.key === query ? exact : each.key.includes(query) ? named : others).push(each);
    }
    matches = exact.concat(named, others);
    byId("rows").replaceChildren();
    extend(page);
  }

  const scroller = document.querySelector(".scroller");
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
