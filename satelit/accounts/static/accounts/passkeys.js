// allauth's script talks to the authenticator. This one offers it only where it can work, and says when it fails.

const passkeyButton = document.getElementById("passkey");
const passkeyFailure = document.getElementById("passkey-failure");

if (window.PublicKeyCredential) {
  passkeyButton.form.hidden = false;
  document.getElementById("passkey-unsupported")?.remove();
  // allauth submits the form itself, once it has the credential.
  passkeyButton.addEventListener("click", (event) => {
    event.preventDefault();
    passkeyFailure.hidden = true;
  });
  document.addEventListener("allauth.error", (event) => {
    event.preventDefault();
    passkeyFailure.hidden = false;
  });
  allauth.webauthn.forms[passkeyButton.dataset.step]({
    ids: {
      add: "passkey",
      login: "passkey",
      authenticate: "passkey",
      credential: "id_credential",
      passwordless: "id_passwordless",
      data: "passkey-options",
    },
  });
}
