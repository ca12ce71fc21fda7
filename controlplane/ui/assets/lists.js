// The selection in a list. A box is known by its object's uid, so no other object is ever ticked in its place.
(() => {
  const byId = (id) => document.getElementById(id);
  const boxes = () => [...document.querySelectorAll("#listing [name=object]")];
  const ticked = () => boxes().filter((box) => box.checked);
  const remembered = () => history.state?.ticked ?? []; // which Back and a reload keep

  function showSelection() {
    for (const box of boxes()) box.checked = remembered().includes(box.id);
    const all = byId("tick-all");
    if (!all) return;
    const count = ticked().length;
    all.checked = count === boxes().length;
    all.indeterminate = count > 0 && !all.checked;
    byId("delete-ticked").disabled = count === 0;
    document.querySelector("#listing [data-ticked]").textContent = count ? `, ${count} selected` : "";
  }
  window.addEventListener("pageshow", showSelection);

  document.addEventListener("change", ({ target }) => {
    if (!target.closest("#listing")) return;
    if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
    history.replaceState({ ticked: ticked().map((box) => box.id) }, "");
    showSelection();
  });

  // An update keeps the rows that were ticked when it was asked for, so a tick made since then waits for the next.
  let sent = [];
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.target.id !== "listing") return;
    sent = ticked();
    for (const box of sent) detail.formData.append("ticked", box.value);
  });
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.target.id === "listing" && ticked().some((box) => !sent.includes(box))) detail.shouldSwap = false;
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id === "listing") showSelection();
  });
})();
