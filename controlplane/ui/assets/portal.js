// Copying a value, and keeping folded parts as they are through a live update.
(() => {
  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-copy]");
    if (!button) return;
    try {
      // The attribute is quoted, since HTML would change the line ends in a value.
      await navigator.clipboard.writeText(decodeURIComponent(button.dataset.copy));
      button.textContent = "Copied";
    } catch {
      // A page that came by plain HTTP has no clipboard.
      getSelection().selectAllChildren(button.parentElement.querySelector("pre"));
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });

  let unfolded = [];
  document.addEventListener("htmx:beforeSwap", () => {
    unfolded = [...document.querySelectorAll("details.more[open]")].map((each) => each.id);
  });
  document.addEventListener("htmx:afterSwap", () => {
    for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  });
})();
