// Without this script, or without a clipboard, the buttons stay hidden and a click selects the text.
for (const button of navigator.clipboard ? document.querySelectorAll(".copyable button") : []) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = button.dataset.copied;
    setTimeout(() => (button.textContent = label), 2000);
  });
}
