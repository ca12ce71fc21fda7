// Copying a value.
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
})();
