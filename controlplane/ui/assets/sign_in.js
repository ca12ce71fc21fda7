// Signs in with the code in a link's fragment, and takes it out of the browser's history.
(() => {
  const redeem = () => {
    const form = document.getElementById("sign-in-link");
    const code = new URLSearchParams(location.hash.slice(1)).get("code");
    if (!form || !code) return;
    history.replaceState(null, "", location.pathname + location.search);
    form.elements.link.value = code;
    form.submit();
  };
  addEventListener("DOMContentLoaded", redeem);
  addEventListener("hashchange", redeem);
})();
