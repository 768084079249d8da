"""Finds the variants of restricted names in text. A false match is preferred to a missed one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from archive.text.analyzer import APOSTROPHES, MAX_CACHED_WORDS

HONORIFICS = re.compile(r"(mr|mrs|ms|miss|dr|prof|professor|rev|sir|jr|sr|ii|iii|iv|phd|md|esq)")
PARTICLES = re.compile(r"(a|the|of|and|van|von|der|den|de|del|della|di|da|du|dos|la|le|al|el|bin|ibn|بن|y)")
QUALIFIER = re.compile(r"\(.*?\)")
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z])")  # Three letters, so that "MacLeod" is one word.
LETTER_RUN = re.compile(r"(?:[^\W\d_]|[\u0900-\u0dff\u0e00-\u0e7f])+|\d+")
INITIALS = re.compile(r"\W*([^\W\d_]\.)+,?")
SENTENCE_END = re.compile(r"[.?!;:]\W*$")

UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
# Vowel marks and tatweel are optional in Arabic and Hebrew, and hamza is spelled inconsistently.
SEMITIC_MARKS = re.compile("[\u0591-\u05c7\u064b-\u065f\u0670\u0640\u200c-\u200f]")
ARABIC_LETTERS = str.maketrans("أإآٱىةؤئیک", "اااايهوييك")
SEMITIC_PREFIX = re.compile("[وف]?(?:لل|[بلك]?(?:ال)?)|ו?ש?[בלכמה]?")
MAX_PREFIX_LENGTH = 4
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
HANGUL = re.compile("[\uac00-\ud7af]")
UNSPACED_KOREAN_NAME = re.compile("([\uac00-\ud7af])([\uac00-\ud7af]{2})")  # Surname, given name.
INFLECTED_SCRIPT = re.compile("[\u0370-\u052f\u0900-\u0dff]")  # Greek, Cyrillic and Indic.
INFLECTED_ENDING = re.compile("(?<=...)(?:[аяоыийь]{1,2}|σ)$")
MAX_ENDING_LENGTH = 3


class WordRole(IntEnum):
    """The evidence that one word gives for a name, weakest first."""

    PARTICLE = 1  # Part of a match only between two stronger words.
    GIVEN_NAME = 2  # A match beside another word of the name, or in a text that has the full name.
    SURNAME = 3  # A match by itself.


class NameMatch(NamedTuple):
    key: int
    word_range: range


def tokenize_word(word: str) -> list[str]:
    """Return the runs of letters or digits in `word`, without case, accents or optional vowel marks."""
    from classify.text import fold_text  # Deferred: it imports SciPy.

    word = SEMITIC_MARKS.sub("", unicodedata.normalize("NFKC", word).translate(APOSTROPHES))
    return LETTER_RUN.findall(fold_text(word).translate(ARABIC_LETTERS))


def is_common_word(token: str) -> bool:
    from classify.text import is_common_word

    return is_common_word(token)


def split_name(name: str) -> tuple[list[str], list[str]]:
    """Return the given names and the surnames in `name`, which may be inverted ("Quill, Ida, 1901-")."""

    def extract_name_words(text: str) -> list[str]:
        tokens = {word: "".join(tokenize_word(word)) for word in text.split()}
        return [
            word
            for word, token in tokens.items()
            if token and not token.isdecimal() and not HONORIFICS.fullmatch(token)
        ]

    before_comma, _, after_comma = QUALIFIER.sub(" ", name).partition(",")
    leading_words, trailing_words = extract_name_words(before_comma), extract_name_words(after_comma)
    if leading_words and trailing_words:
        return trailing_words, leading_words
    words = leading_words or trailing_words or [word for word in name.split() if tokenize_word(word)]
    return words[:-1], words[-1:]


class NameMatcher:
    """Matches full and inverted names, surnames alone, possessives, plurals, particles and prefixes.

    `names` maps a key, which each match reports, to a name as the user entered it.
    """

    def __init__(self, names: Mapping[int, str]) -> None:
        self.roles_by_token: dict[str, dict[int, WordRole]] = defaultdict(dict)
        self.substrings: list[tuple[str, int]] = []
        self.stems: dict[str, set[int]] = defaultdict(set)
        self.korean_names: dict[int, tuple[str, str]] = {}  # Surname and given name, by key.
        self.case_insensitive_keys: set[int] = set()
        self.word_cache: dict[str, dict[int, WordRole]] = {}
        for key, name in names.items():
            self.add_name(key, name)

    def add_name(self, key: int, name: str) -> None:
        given_names, surnames = split_name(name)
        if not given_names and name.islower():
            self.case_insensitive_keys.add(key)
        if match := UNSPACED_KOREAN_NAME.fullmatch(" ".join(tokenize_word(" ".join(given_names + surnames)))):
            self.korean_names[key] = match[1], match[2]
        for words, role in ((given_names, WordRole.GIVEN_NAME), (surnames, WordRole.SURNAME)):
            for word in words:
                for spelling in {word, unicodedata.normalize("NFC", word).lower().translate(UMLAUTS)}:
                    tokens = tokenize_word(re.sub("'s$", "", spelling.translate(APOSTROPHES)))
                    for token in tokens:
                        is_particle = len(token) == 1 or PARTICLES.fullmatch(token)
                        self.add_token(token, key, WordRole.PARTICLE if is_particle else role)
                    if len(tokens) > 1:
                        self.add_token("".join(tokens), key, role)
        for words in (given_names + surnames, surnames + given_names):
            if joined_tokens := "".join(tokenize_word("".join(words))):
                self.add_token(joined_tokens, key, WordRole.SURNAME)

    def add_token(self, token: str, key: int, role: WordRole) -> None:
        roles = self.roles_by_token[token]
        roles[key] = max(role, roles.get(key, role))
        if role == WordRole.PARTICLE:
            return
        if UNSPACED_SCRIPT.search(token):  # The surname comes first, and no space marks its end.
            self.substrings.append((token[:2] if len(token) == 4 and token >= "\u3400" else token, key))
        elif HANGUL.search(token):
            self.substrings.append((token, key))
        elif role == WordRole.SURNAME and INFLECTED_SCRIPT.search(token):
            self.stems[INFLECTED_ENDING.sub("", token)].add(key)
        elif role == WordRole.SURNAME and token.startswith("ال") and len(token) > 4:
            self.roles_by_token[token[2:]][key] = role  # The article is dropped after some prefixes.

    def get_word_roles(self, word: str) -> dict[int, WordRole]:
        """Return, by key, the strongest role that `word` has in each name."""
        if (roles := self.word_cache.get(word)) is None:
            if len(self.word_cache) > MAX_CACHED_WORDS:
                self.word_cache.clear()
            roles = {}
            for key, role in self.iter_word_roles(word):
                roles[key] = max(role, roles.get(key, role))
            self.word_cache[word] = roles
        return roles

    def iter_word_roles(self, word: str) -> Iterator[tuple[int, WordRole]]:
        tokens = tokenize_word(CAMEL_CASE_BOUNDARY.sub("-", unquote(word)))
        joined_tokens = "".join(tokens)
        for token in {*tokens, *map("".join, pairwise(tokens)), joined_tokens}:
            for form in iter_uninflected_forms(token):
                for key, role in self.roles_by_token.get(form, {}).items():
                    if role > WordRole.PARTICLE or form == joined_tokens:
                        yield key, role
            if self.stems:
                for ending_length in range(MAX_ENDING_LENGTH + 1):
                    for key in self.stems.get(token[: len(token) - ending_length], ()):
                        yield key, WordRole.SURNAME
        if not joined_tokens.isascii():
            yield from ((key, WordRole.SURNAME) for text, key in self.substrings if text in joined_tokens)
            for key, (_, given_name) in self.korean_names.items():
                if any(token.startswith(given_name) for token in tokens):  # Particles are suffixes.
                    yield key, WordRole.GIVEN_NAME

    def find_matches(self, words: Sequence[str]) -> list[NameMatch]:
        """Return every match in `words`, in order of position. Matches of different names may overlap."""
        if not self.roles_by_token:
            return []
        roles_by_word = {word: roles for word in set(words) if (roles := self.get_word_roles(word))}
        if not roles_by_word:
            return []
        is_cased = not all(word == word.lower() for word in words)
        roles_by_key: dict[int, dict[int, WordRole]] = defaultdict(dict)
        for index, word in enumerate(words):
            for key, role in roles_by_word.get(word, {}).items():
                # "young" is not Mr. Young, unless the text has no capitals to distinguish them.
                if is_cased and role == WordRole.SURNAME and self.is_lowercase_common_word(word, key):
                    role = WordRole.GIVEN_NAME
                roles_by_key[key][index] = role
        for key in self.korean_names.keys() & roles_by_key.keys():
            roles_by_key[key] = resolve_korean_roles(words, roles_by_key[key], self.korean_names[key][0])
        matches = [
            NameMatch(key, span) for key, roles in roles_by_key.items() for span in find_spans(words, roles)
        ]
        return sorted(matches, key=lambda match: (match.word_range.start, -match.word_range.stop, match.key))

    def is_lowercase_common_word(self, word: str, key: int) -> bool:
        if key in self.case_insensitive_keys or not word.islower():
            return False
        tokens = tokenize_word(word.removesuffix("'s"))
        return len(tokens) <= 2 and all(map(is_common_word, tokens))


def iter_uninflected_forms(token: str) -> Iterator[str]:
    """Yield `token`, and its forms without a plural ending or an Arabic or Hebrew prefix."""
    yield token
    yield from (token.removesuffix(ending) for ending in ("s", "es") if len(token) > len(ending) + 2)
    if not token.isascii():
        for length in range(1, min(MAX_PREFIX_LENGTH, len(token) - 2) + 1):
            if SEMITIC_PREFIX.fullmatch(token[:length]):
                yield token[length:]


def resolve_korean_roles(
    words: Sequence[str], roles: Mapping[int, WordRole], surname: str
) -> dict[int, WordRole]:
    """Return roles under which each word in `roles` matches, if `words` has the full name, spaced or not."""
    surname_indexes = {index - 1 for index in roles if index and tokenize_word(words[index - 1]) == [surname]}
    if not surname_indexes and WordRole.SURNAME not in roles.values():
        return {}
    return dict.fromkeys(sorted({*roles, *surname_indexes}), WordRole.SURNAME)


def find_spans(words: Sequence[str], roles: Mapping[int, WordRole]) -> Iterator[range]:
    """Group the words of one name into mentions. `roles` is keyed by index into `words`, in order."""

    def is_filler(index: int) -> bool:
        return roles.get(index) == WordRole.PARTICLE or bool(INITIALS.fullmatch(words[index]))

    def continues_mention(previous: int, index: int) -> bool:
        gap = range(previous + 1, index)
        if SENTENCE_END.search(words[previous]) or roles[previous] == roles[index] == WordRole.SURNAME:
            return not gap and words[previous][-1].isalpha()
        has_middle_name = (
            len(gap) == 1 and roles[previous] < roles[index] and words[gap.start].lstrip('"“(')[:1].isupper()
        )
        return has_middle_name or all(map(is_filler, gap))

    groups: list[list[int]] = []
    for index in (index for index, role in roles.items() if role > WordRole.PARTICLE):
        if groups and continues_mention(groups[-1][-1], index):
            groups[-1].append(index)
        else:
            groups.append([index])
    # "Ada" alone means Ada Quill in a text that names her in full, unless another surname follows.
    has_full_name = any(len({roles[index] for index in group}) > 1 for group in groups)
    previous_stop = 0
    for group in groups:
        start, stop = group[0], group[-1] + 1
        if (
            any(roles[index] == WordRole.SURNAME for index in group)
            or len({tuple(tokenize_word(words[index])) for index in group}) > 1
            or (has_full_name and is_standalone_name(words, group[-1]))
        ):
            while start > previous_stop and INITIALS.fullmatch(words[start - 1]):
                start -= 1
            previous_stop = stop
            yield range(start, stop)


def is_standalone_name(words: Sequence[str], index: int) -> bool:
    """Return whether the word at `index` is not in lower case and is not followed by a capitalized name."""
    word, next_word = words[index], "".join(words[index + 1 : index + 2])
    has_surname = word[-1].isalpha() and next_word[:1].isupper() and next_word.partition("'")[0] != "I"
    return not word.islower() and not has_surname
