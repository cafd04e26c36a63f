"""How people sign up and sign in: the part of Django's settings that allauth reads."""

from satelit import env


class SignupPolicy:
    """What the words of `SATELIT_SIGNUP` mean."""

    def __init__(self, raw_words: list[str]) -> None:
        words = [word.lower().removeprefix("@") for word in raw_words]
        self.is_open = bool(words) and "closed" not in words
        self.domains = [word for word in words if word not in ("open", "closed")]

    def admits(self, email: str) -> bool:
        return not self.domains or email.rpartition("@")[2].lower() in self.domains


AUTHENTICATION_BACKENDS = ["satelit.accounts.backend.Backend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/settings/apps/"

ACCOUNT_ADAPTER = "satelit.accounts.adapter.AccountAdapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_MAX_EMAIL_ADDRESSES = 1
ACCOUNT_SESSION_REMEMBER = True
# An unconfirmed person may sign in and connect an app, whose tools then ask for the confirmation. But where the
# domain is what admits a person, they have to prove it first.
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if SignupPolicy(env.read().signup).domains else "optional"
ACCOUNT_RATE_LIMITS = {"confirm_email": "1/m/key,10/h/key"}
# A code is typed into the same tab, which still knows the way back to the consent screen.
ACCOUNT_PASSWORD_RESET_BY_CODE_ENABLED = True
ACCOUNT_PASSWORD_RESET_BY_CODE_TIMEOUT = 15 * 60
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_EMAIL_NOTIFICATIONS = True

MFA_ADAPTER = "satelit.accounts.second_factors.Adapter"
MFA_FORMS = {"add_webauthn": "satelit.accounts.forms.AddPasskeyForm"}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
# A code that changes while it is being typed still works (RFC 6238 §5.2).
MFA_TOTP_TOLERANCE = 1

SOCIALACCOUNT_ADAPTER = "satelit.accounts.sso.adapter.Adapter"
