"""What a tier's name says about its contents."""

import re
from enum import StrEnum

from sonorant.transcript import Tier


class Role(StrEnum):
    """The tiers that hold an alignment, named `ROLE` or `SPEAKER - ROLE`."""

    WORDS = "words"
    PHONES = "phones"
    NOT_SPOKEN = "not spoken"
    UNTRANSCRIBED = "untranscribed"
    WORD_STATUS = "word status"
    WORD_CONFIDENCE = "word confidence"
    PHONE_CONFIDENCE = "phone confidence"


UTTERANCES = "utterances"
_ROLES = {role.value: role for role in Role} | {"word": Role.WORDS, "phone": Role.PHONES}
_ROLES |= {"ort-mau": Role.WORDS, "mau": Role.PHONES}  # WebMAUS
_ROLES |= {"tokensalign": Role.WORDS, "phonalign": Role.PHONES}  # SPPAS
# Without a last s.
_NOT_SPEECH = re.compile(r"note|comment|pin|.*(marker|translation|glos|syllable)")
_NOBODY = {"", "utterance", "sentence", "phrase", "text", "transcript", "transcription", "default"}


def tier_name(speaker: str, role: Role) -> str:
    return f"{speaker} - {role}" if speaker else role.value


def role_of(tier: Tier) -> tuple[str, Role | None]:
    """Whose alignment a tier is part of, and which part, if any."""
    speaker, _, last = tier.name.rpartition(" - ")
    role = _ROLES.get(last.strip().lower())
    return speaker.strip(), None if tier.points and role is not Role.NOT_SPOKEN else role


def is_speech(tier: Tier) -> bool:
    """Whether a tier may hold a speaker's utterances."""
    return (
        not tier.points and role_of(tier)[1] is None and not _NOT_SPEECH.fullmatch(_singular(tier))
    )


def speaker_of(only_tier: Tier) -> str:
    return "" if _singular(only_tier) in _NOBODY else only_tier.name


def _singular(tier: Tier) -> str:
    return tier.name.strip().lower().removesuffix("s")
