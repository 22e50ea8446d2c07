"""Comparing the texts of two arguments, past the parts that change at every parse."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import zip_longest

UNSET = "unset"
DIGEST = re.compile(r"#[0-9a-f]{24}")
_CODE = re.compile(r"its code=(?:#[0-9a-f]{24}|code\((?:(?!its code=).)*?'RETURN_VALUE'\))(?:, )?")
_PIECE = re.compile(r"(#[0-9a-f]{24}|, )")


class Texts:
    def __init__(self, parts: Mapping[str, str]) -> None:
        """`parts` are the long texts, by the digests that stand for them."""
        self._parts = parts

    def digests_in(self, text: str) -> list[str]:
        """At any depth."""
        found = list(dict.fromkeys(digest for digest in DIGEST.findall(text) if digest in self._parts))
        seen = set(found)
        for digest in found:
            inner = dict.fromkeys(DIGEST.findall(self._parts[digest]))
            found += (more for more in inner if more in self._parts and more not in seen)
            seen.update(inner)
        return found

    def in_full(self, text: str) -> str:
        return "\n".join([text, *map(self._parts.__getitem__, self.digests_in(text))])

    def search(self, test: Callable[[str], object]) -> Callable[[str], bool]:
        """A quick test of whether a text passes this one, at any depth."""
        passing = {digest for digest, text in self._parts.items() if test(text)}
        return cache(lambda text: bool(test(text) or (passing and passing.intersection(self.digests_in(text)))))

    def differ_where_stable(self, was: str, now: str, first: str, second: str) -> bool:
        """`first` and `second` are the argument in two parses of one file. Where those differ, nothing is known."""
        pending, seen = [(was, now, first, second)], set()
        while pending:
            texts = was, now, first, second = pending.pop()
            if was == now or texts in seen:
                continue
            seen.add(texts)
            if first == second:
                return True
            pieces = [_PIECE.split(self._parts.get(text, text)) for text in texts]
            if len(set(map(len, pieces))) == 1:
                pending += zip(*pieces, strict=True)
            elif len(pieces[2]) == len(pieces[3]) > 1:  # its form is stable, and is another now
                return True
        return False

    def are_equal_but_for(self, was: str, now: str, renamed: Mapping[str, str]) -> bool:
        while unshared := set(DIGEST.findall(was)).symmetric_difference(DIGEST.findall(now)) & self._parts.keys():
            for digest in unshared:
                was, now = (text.replace(digest, self._parts[digest]) for text in (was, now))
        forward, backward = was, now
        for old_word, new_word in renamed.items():
            forward, backward = forward.replace(old_word, new_word), backward.replace(new_word, old_word)
        return forward == now or was == backward

    def change(self, was: str, now: str) -> str:
        """In words, around the first place where they differ."""
        while True:
            was, now = self._parts.get(was, was), self._parts.get(now, now)
            pairs = zip_longest(_PIECE.split(was), _PIECE.split(now), fillvalue="")
            old, new = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
            if old in self._parts and new in self._parts:
                was, now = old, new
            elif old in self._parts or new in self._parts:
                was, now = (
                    text.replace(piece, self._parts.get(piece, piece), 1) for text, piece in ((was, old), (now, new))
                )
            else:
                break
        if _CODE.findall(was) == _CODE.findall(now):  # it would crowd out what has changed
            was, now = _CODE.sub("", was), _CODE.sub("", now)
        start = max(0, _first_difference(was, now) - 40)
        return f"was {_excerpt(was, start)}, and is {_excerpt(now, start)}"


def _first_difference(was: str, now: str) -> int:
    shorter = min(len(was), len(now))
    return next((index for index in range(shorter) if was[index] != now[index]), shorter)


def _excerpt(text: str, start: int) -> str:
    start = start if len(text) > 100 else 0
    return ("..." if start else "") + text[start : start + 100] + ("..." if len(text) > start + 100 else "")
