"""A post's text: undoing how exporters mangle it, and finding its links, tags and mentions.

Everything here is Spark SQL on a column named `text`.
"""

from tlsm_spark.posts.formats.declarations import replaced
from tlsm_spark.posts.link_patterns import BARE_LINK, HANDLE, WORD

# As Python prints bytes: b'caf\xc3\xa9'. Percent-decoding is Spark's way from bytes to UTF-8.
_FROM_BYTES = "url_decode({})".format(
    replaced(
        "text",
        (r"^b[\x27\x22]|[\x27\x22]$", ""),
        ("%", "%25"),
        (r"\+", "%2B"),
        (r"\\\\", "%5C"),
        (r"\\x(?=\p{XDigit}{2})", "%"),
        (r"\\[nr]", "%0A"),
        (r"\\t", "%09"),
        (r"\\\x27", "%27"),
    )
)
_IS_BYTES = r"(?s)^b([\x27\x22]).*(\1$|\\x\p{XDigit}{2})|\\x[c-f]\p{XDigit}\\x[89ab]\p{XDigit}"
# As JSON and Python escape a character, \u0430, and as R does, <U+0430>.
_FROM_ESCAPES = """get_json_object(concat('["', {}, '"]'), '$[0]')""".format(
    replaced(
        "text",
        # Characters that take eight digits are emoji, and no part of a word.
        (r"\\U\p{XDigit}{8}|<U\+\p{XDigit}{8}>", " "),
        (r"<U\+(\p{XDigit}{4})>", r"\\u$1"),
        (r"\\x(?=\p{XDigit}{2})", r"\\u00"),
        (r"\\(?!u\p{XDigit}{4})|\x22", r"\\$0"),
    )
)
_HAS_ESCAPES = r"\\u\p{XDigit}{4}|<U\+\p{XDigit}{4}|\\x[c-f]\p{XDigit}"
# As Telegram gives a text with any markup: ["see ", {"type": "link", "text": "a.org"}].
_FROM_PARTS = (
    "array_join(transform(from_json(text, 'array<string>'), "
    "part -> if(startswith(part, '{'), nvl(get_json_object(part, '$.text'), part), part)), '')"
)
_IS_PARTS = r"(?s)[\x27\x22]text[\x27\x22] ?:.*\]$"
JOINED_TEXT = (
    f"nvl(if(startswith(text, '[') and text rlike r'{_IS_PARTS}', {_FROM_PARTS}, null), text)"
)
# Each test starts with a search for a fixed string, which spares most posts the expression.
REPAIRED_TEXT = rf"""nvl(case
    when startswith(text, '[') and text rlike r'{_IS_PARTS}' then {_FROM_PARTS}
    when (startswith(text, 'b\'') or startswith(text, 'b"')) and text rlike r'{_IS_BYTES}'
        then {_FROM_BYTES}
    when contains(text, '\\') or contains(text, '<U+') then case
        when text rlike r'{_IS_BYTES}' then {_FROM_BYTES}
        when text rlike r'{_HAS_ESCAPES}' then {_FROM_ESCAPES}
    end
end, text)"""

# Brackets belong to a link only in pairs, which keeps Markdown's out.
_LINK_REST = (
    rf"(?:[{WORD}/.:?=%#~+,;&-]++|"
    r"[^\s\h\x22<>\\()\[\]，。、；！？（）【】「」“”]++|\\[_*~]|\([^\s()]*+\)|\[\w*\](?!\())++"
)
_LINK = rf"(?:https?://|(?<![{WORD}@./-])(?={BARE_LINK})){_LINK_REST}"
# Passing over the words with no dot or slash in one match is far quicker than trying each letter.
_PLAIN_WORDS = r"(?<!\S)[^./]*\s"
_TIDY_LINK = replaced(
    "replace(replace(link, '&amp;', '&'), '\\\\', '')",
    (r"[\x27.,;:!?’*]+$", ""),
    ("^(?!https?://)", "https://"),
)
_FOUND = {
    # A link that ends in an ellipsis was cut off, and leads elsewhere.
    "urls": (
        "contains(text, '/') or contains(text, 'www.')",
        f"array_distinct(transform(filter(regexp_extract_all(text, r'{_PLAIN_WORDS}|({_LINK})'), "
        f"link -> link != '' and not endswith(link, '…')), link -> {_TIDY_LINK}))",
    ),
    "hashtags": (
        "contains(text, '#')",
        r"regexp_extract_all(text, r'(?U)#(?<![\w&/]#)(\d*+\w+)')",
    ),
    "mentions": (
        "contains(text, '@')",
        rf"regexp_extract_all(text, r'@(?<![\w/]@)({HANDLE})')",
    ),
}


def found_in_text(role: str) -> str:
    """Return the links, hashtags or mentions in the column `text`."""
    has_sign, found = _FOUND[role]
    return f"if({has_sign}, {found}, cast(array() as array<string>))"
