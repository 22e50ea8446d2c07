
const [search, kind, count, command, copy] = ["search", "kind", "count", "command", "copy"].map((id) => document.getElementById(id));

copy?.addEventListener("click", () => {
  getSelection().selectAllChildren(command);
  // Unlike navigator.clipboard, this also works where CI serves the page over plain HTTP.
  copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
});

const causes = [...document.querySelectorAll("#list article")].map((article) => ({
  article,
  items: [...article.querySelectorAll("li")].map((item) => [item, `${article.dataset.kind} ${item.textContent}`.toLowerCase()]),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0, all = 0;
  for (const { article, items } of causes) {
    const isOfKind = !kind.value || article.dataset.kind === kind.value;
    const before = shown;
    for (const [item, text] of items) {
      item.hidden = !(isOfKind && words.every((word) => text.includes(word)));
      shown += !item.hidden;
    }
    all += items.length;
    article.hidden = shown === before;
    article.querySelector("details")?.toggleAttribute("open", words.length > 0);
  }
  count.value = `${shown.toLocaleString("en")} of ${all.toLocaleString("en")}`;
}

// A browser refills the boxes after Back when it pleases, and fires no event. So it is told not to, and we do.
function remember() {
  history.replaceState({ search: search.value, kind: kind.value }, "");
}

if (search) {
  search.oninput = kind.onchange = () => {
    filter();
    remember();
  };
  addEventListener("hashchange", remember);
  addEventListener("pageshow", () => {
    search.value = history.state?.search ?? "";
    kind.value = history.state?.kind ?? "";
    kind.selectedIndex = Math.max(kind.selectedIndex, 0);  // a newer report may lack that kind
    filter();
  });
}
