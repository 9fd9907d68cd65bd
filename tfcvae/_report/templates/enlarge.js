// A click on a picture shows it larger. Any click, or Escape, closes it.
{
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.className = "enlarged";
  dialog.innerHTML = '<div tabindex="0"></div><p><span></span> <button>Close</button></p>';
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());

  function enlarge(zoom) {
    const picture = zoom.firstElementChild ?? zoom,
      box = dialog.firstChild;
    const { width, height } = picture.getBoundingClientRect();
    const copy = picture.cloneNode(true);
    for (const name of ["style", "tabindex", "role"]) copy.removeAttribute(name);
    copy.classList.remove("zoom");
    dialog.style.cssText = `--shape:${width / height};--was:${width}px`;
    dialog.classList.toggle("of-crop", picture.matches(".tile"));
    dialog.classList.toggle("smooth", Boolean(picture.closest(".smooth")));
    box.replaceChildren(copy);
    dialog.ariaLabel = dialog.querySelector("p span").textContent = zoom.ariaLabel ?? zoom.alt;
    dialog.showModal();
    // A picture that outgrows the window opens at its strongest region, or else at its middle.
    (copy.querySelector(".outline") ?? copy).scrollIntoView({ block: "center", inline: "center" });
  }

  addEventListener("click", ({ target }) => {
    if (target.closest(".zoom")) enlarge(target.closest(".zoom"));
  });
  addEventListener("keydown", (event) => {
    if (!event.target.matches("img.zoom") || ![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    enlarge(event.target);
  });
}
