// The selection in a list, and keeping the person's place in it through a live update. htmx restores the focus.
(() => {
  const byId = (id) => document.getElementById(id);
  const boxes = () => [...document.querySelectorAll("#listing [name=object]")];
  const ticked = () => boxes().filter((box) => box.checked);

  function showSelection() {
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
    if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
    showSelection();
  });

  // A box is known by its object's uid, so a new object of the same name is never ticked.
  let place;
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.target.id !== "listing") return;
    if ([403, 404].includes(detail.xhr.status)) location.reload(); // the kind or the grant has gone
    place = { ids: new Set(ticked().map((box) => box.id)), left: byId("listing-scroll")?.scrollLeft ?? 0 };
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id !== "listing") return;
    for (const box of boxes()) box.checked = place.ids.has(box.id);
    byId("listing-scroll")?.scrollTo(place.left, 0);
    showSelection();
  });
})();
