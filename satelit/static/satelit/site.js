// Conveniences only: every page works without this script.

// The second half of a double click would abandon the first one's redirect, and with it the app's code.
let submittedAt = -Infinity;
addEventListener("submit", (event) => {
  if (event.timeStamp - submittedAt < 2000) event.preventDefault();
  else submittedAt = event.timeStamp;
});

// Without a clipboard the buttons stay hidden and a click selects the text.
for (const button of navigator.clipboard ? document.querySelectorAll(".copyable button") : []) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = button.dataset.copied;
    setTimeout(() => (button.textContent = label), 2000);
  });
}
