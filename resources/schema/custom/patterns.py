"""Users' regular expressions. RE2 has the syntax of Go's, and matches in linear time."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from resources.concurrency.event_loop import require_thread

Matcher = Callable[[str], object]

# RE2 spells out a Unicode class once for each repeat, so `\p{L}{1,500}` outgrows its default memory.
_LARGE_PATTERN_BYTES = 48 * 2**20
MOST_INSTRUCTIONS = 8_000_000  # of the programs that are kept, and of those in one CEL expression
_ESCAPE = re.compile(r"\\Q.*?(?:\\E|\Z)|(\\[pP]\{\^?)([\w -]++)\}|\\.", re.DOTALL)
# Go takes Unicode's long names for the general categories, and RE2 only the short ones.
_CATEGORY_NAMES = """
    letter:L uppercaseletter:Lu lowercaseletter:Ll titlecaseletter:Lt modifierletter:Lm otherletter:Lo mark:M
    combiningmark:M nonspacingmark:Mn spacingmark:Mc enclosingmark:Me number:N decimalnumber:Nd digit:Nd
    letternumber:Nl othernumber:No punctuation:P punct:P connectorpunctuation:Pc dashpunctuation:Pd openpunctuation:Ps
    closepunctuation:Pe initialpunctuation:Pi finalpunctuation:Pf otherpunctuation:Po symbol:S mathsymbol:Sm
    currencysymbol:Sc modifiersymbol:Sk othersymbol:So separator:Z spaceseparator:Zs lineseparator:Zl
    paragraphseparator:Zp other:C control:Cc cntrl:Cc format:Cf surrogate:Cs privateuse:Co
    signwriting:SignWriting
"""
_CATEGORIES = dict(pair.split(":") for pair in _CATEGORY_NAMES.split())


def _short_class(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[0]
    return f"{escape[1]}{_CATEGORIES.get(re.sub('[-_ ]', '', escape[2]).lower(), escape[2].title())}}}"


class _Caches:
    """Empties the caches of patterns once they may hold too much, since one program can take megabytes."""

    instructions = 0

    @classmethod
    def admit(cls, compiled: Any) -> Any:
        import re2

        cls.instructions += compiled.programsize
        if cls.instructions > MOST_INSTRUCTIONS:
            cls.instructions = compiled.programsize
            compile_pattern.cache_clear()
            matcher.cache_clear()
            re2.purge()
        return compiled


@lru_cache(maxsize=512)
def compile_pattern(pattern: str) -> Any:
    """It searches text or UTF-8 bytes. Raises ValueError."""
    require_thread()
    import re2

    pattern = _ESCAPE.sub(_short_class, pattern)
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    for memory in (options.max_mem, _LARGE_PATTERN_BYTES):
        options.max_mem = memory
        try:
            return _Caches.admit(re2.compile(pattern, options))
        except re2.error as error:
            fault = error.args[0].decode(errors="replace")
    raise ValueError(fault)


def pattern_fault(pattern: str) -> str | None:
    """Why a pattern cannot be compiled, or None."""
    try:
        compile_pattern(pattern)
    except ValueError as error:
        return str(error)
    return None


@lru_cache(maxsize=512)
def matcher(pattern: str) -> Matcher:
    """A function whose result is true if the pattern is found anywhere in a text."""
    require_thread()
    import re2

    compiled = compile_pattern(pattern)
    search: Matcher = compiled.search
    if compiled.options.max_mem == _LARGE_PATTERN_BYTES:
        return search
    # A set builds no match object, which makes it several times quicker. It also says no when it runs out of memory,
    # so only its yes is final.
    quick = re2.Set.SearchSet(compiled.options)
    try:
        quick.Add(compiled.pattern)
        quick.Compile()
    except re2.error:
        return search
    found = quick.Match
    return lambda text: found(text) or search(text)
