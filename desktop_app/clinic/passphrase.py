"""Bytes under a passphrase: scrypt makes the key, and AES-256-GCM hides the bytes and detects any change to them."""

import secrets
import unicodedata

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from desktop_app.errors import PolyclinicError

COST = 2**17  # 128 MB and about a third of a second for each guess
_SALT, _NONCE = 16, 12  # bytes


class PassphraseNeeded(PolyclinicError):
    """The passphrase was absent or wrong: ask for it, and try again."""


def seal(plain: bytes, passphrase: str) -> bytes:
    salt, nonce = secrets.token_bytes(_SALT), secrets.token_bytes(_NONCE)
    return salt + nonce + _cipher(passphrase, salt).encrypt(nonce, plain, None)


def unseal(sealed: bytes, passphrase: str) -> bytes:
    salt, nonce, hidden = sealed[:_SALT], sealed[_SALT : _SALT + _NONCE], memoryview(sealed)[_SALT + _NONCE :]
    try:
        return _cipher(passphrase, salt).decrypt(nonce, hidden, None)
    except InvalidTag:
        raise PassphraseNeeded("The passphrase is wrong.") from None


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    # Keyboards differ in how they compose an accented letter.
    typed = unicodedata.normalize("NFKC", passphrase).encode()
    return AESGCM(Scrypt(salt, length=32, n=COST, r=8, p=1).derive(typed))
