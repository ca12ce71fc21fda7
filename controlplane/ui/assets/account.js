// A download leaves the page as it was, so this fetches the kubeconfig and then reads the lists of credentials again.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-kubeconfig]")) return;
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = true;
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual" }).catch(() => null);
  if (response?.ok) {
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: "kubeconfig.yaml" }).click();
    await htmx.ajax("GET", location.href, { target: "#credentials", select: "#credentials", swap: "outerHTML" }).catch(() => null);
  } else {
    form.submit(); // The server's own page says what went wrong.
  }
  setTimeout(() => (button.disabled = false), 500); // Longer than a double click, which would make a second token.
});
