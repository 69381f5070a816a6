// A browser ignores `download` on a link to a local file, and shows the file in place of the page.
for (const link of document.querySelectorAll("a[data-text]")) {
  link.addEventListener("click", event => {
    event.preventDefault();
    const href = URL.createObjectURL(new Blob([link.dataset.text]));
    Object.assign(document.createElement("a"), { href, download: link.pathname.split("/").pop() }).click();
  });
}
