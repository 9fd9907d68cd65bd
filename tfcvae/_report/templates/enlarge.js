// A click on a picture shows it as large as the window allows. Any click, or Escape, closes it.
{
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.className = "enlarged";
  dialog.innerHTML = "<div></div><p><span></span> <button>Close</button></p>";
  dialog.addEventListener("click", () => dialog.close());

  for (const picture of document.querySelectorAll("figure > img, img.real, .members img")) {
    picture.classList.add("zoom");
    Object.assign(picture, { tabIndex: 0, role: "button" });
    picture.addEventListener("keyup", (event) => event.key === " " && picture.click());
    picture.addEventListener("keydown", (event) => {
      if ([" ", "Enter"].includes(event.key)) event.preventDefault();
      if (event.key === "Enter") picture.click();
    });
  }
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  for (const zoom of document.querySelectorAll(".zoom")) {
    zoom.addEventListener("click", () => {
      const picture = zoom.firstElementChild ?? zoom;
      const { width, height } = picture.getBoundingClientRect();
      const copy = picture.cloneNode(true);
      for (const name of ["style", "tabindex", "role"]) copy.removeAttribute(name);
      dialog.style.setProperty("--shape", width / height);
      dialog.classList.toggle("of-crop", picture.matches(".tile"));
      dialog.firstChild.replaceChildren(copy);
      dialog.ariaLabel = dialog.querySelector("p span").textContent = zoom.ariaLabel ?? zoom.alt;
      dialog.showModal();
    });
  }
}
