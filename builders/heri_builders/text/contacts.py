"""Takes out of a text whatever leads to a person: addresses, handles, IDs, phones, exact places."""

from heri_spec.errors import needs_extra

with needs_extra("build"):
    import regex

# Scripts that are written without spaces. Their characters end an address.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"

_NAME = rf"[^\W{UNSPACED}]"
_MAILBOX = rf"(?:mailto:)?(?:{_NAME}|[.+'’-]){{1,64}}"
_HOST_PART = rf"(?:{_NAME}|-){{1,63}}"
_AT = r"(?:[@＠﹫]|%(?:25)?40|\ ?[(\[{]\ ?(?:at|@)\ ?[)\]}]\ ?)"
_DOT = r"(?:[.．]|%2E|\ ?[(\[{]\ ?(?:dot|\.)\ ?[)\]}]\ ?|\ dot\ )"
_COMMON_DOMAIN = r"(?:com|net|org|edu|gov|info|biz|(?-i:cn|de|es|eu|fr|io|it|jp|nl|ru|tw|uk))"
_URL_TAIL = r"""[^\s<>"，。！？、；）]*(?<![.,;:!?)])"""
_HANDLE = r"\w+(?:[.'’-]+\w+)*"
_NETWORKS = "instagram|insta|ig|twitter|tiktok|telegram|snapchat|skype|wechat|weibo|微信号?|微博"
_DEGREES, _SIDE = r"[-−]?(?:0|[1-9]\d{0,2})", r"°?(?:\ ?(?-i:[NSEW])(?![a-z]))?"
_ADDRESS = regex.compile(
    rf"""
      (?:(?:https?|ftp)://|www\.){_URL_TAIL}
    | [0-9]{{1,20}}{_AT}N[0-9]{{2}}                                    # a Flickr user ID
    | {_MAILBOX}{_AT}{_HOST_PART}(?:{_DOT}{_HOST_PART}){{1,8}}         # an e-mail address
    | {_MAILBOX}                                                       # one with spaces in it
      (?: \ ?[@＠]\ ?(?:{_HOST_PART}{_DOT}){{1,5}} | \ at\ (?:{_HOST_PART}\ dot\ ){{1,5}} )
      {_COMMON_DOMAIN}(?![a-z0-9])
    | (?<![a-z0-9-])(?:[a-z0-9-]{{1,63}}\.){{1,5}}                     # a bare host name
      (?: (?-i:[a-z]{{2,12}})/{_URL_TAIL} | {_COMMON_DOMAIN}(?![a-z0-9]) )
    | {_MAILBOX}[@＠](?:{_NETWORKS})(?![a-z])
    | [NSEW]?\d{{1,3}}\ ?°\ ?\d\d?                                   # an exact place
      (?: [.,]\d{{2,}}\ ?['′’]? | \ ?['′’]\ ?\d\d?(?:[.,]\d+)?\ ?["″”'′’]{{0,2}} )
      (?:\ ?(?-i:[NSEW])(?![a-z0-9]))?
    | (?<!\d|\d\.)                                                     # or one in decimal degrees
      (?: {_DEGREES}\.\d{{4,}}{_SIDE}\ ?[,;/\ ]\ ?{_DEGREES}\.\d{{4,}} | {_DEGREES}[.,]\d{{5,}} )
      (?!\.?\d){_SIDE}
    | (?:[@＠﹫]|%40(?=[\p{{L}}_])){_HANDLE}
    | (?<![a-z])(?:{_NETWORKS})\ ?[:：@＠]\ ?[@＠]?{_HANDLE}
    """,
    regex.IGNORECASE | regex.VERBOSE,
)
# Every match above holds one of these, and most texts none. Those are spared the slow search.
_SIGN_OF_ADDRESS = regex.compile(
    rf"""[@＠﹫°] | %(?:25)?40 | [(\[{{]\ ?at | \ dot\  | :// | www\. | \.[a-z] | [.,]\d{{4}}
    | (?:{_NETWORKS})\ ?[:：]""",
    regex.IGNORECASE | regex.VERBOSE,
)

# Phone numbers are written in too many ways to list. So every long run of digits goes, unless it
# reads as dates, years or an amount.
_DIGITS = regex.compile(r"[(（]?[+＋]?\d(?:[\p{Zs}\p{Pd}−()（）./．]{0,3}\d){6,}")
_LOCAL_NUMBER = regex.compile(r"\d{3}[ .-]\d{4}")
_MIN_DIGITS = 8
_YEAR, _MONTH, _DAY = r"(?:1\d|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:[0-2]?\d|3[01])"
_DATE = rf"""(?:
      {_YEAR}[ ./-]{_MONTH}[ ./-]{_DAY}
    | (?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])
    | {_DAY}[ ./-]{_DAY}[ ./-]{_YEAR}
    | {_DAY}[./]{_DAY}[./]\d\d(?![./]?\d)
    | {_YEAR}
)"""
_GAP = r"[\p{Zs}\p{Pd}()./]{1,3}"
_NO_PHONE_NUMBER = regex.compile(
    rf"""[(（]?(?:
      (?:[1-9]\d?{_GAP})? {_DATE} (?:{_GAP}{_DATE})* (?:{_GAP}\d\d?){{0,2}}
    | [7-9]\d\d\p{{Pd}}1[0-4]\d\d                                      # 960-1279
    | [1-9]\d{{0,2}}(?:[\p{{Zs}}.]\d{{3}})+(?<=000)                    # 65 000 000
    )""",
    regex.VERBOSE,
)
# 514-1860 is a span of years only where the words beside it say so.
_SPAN_OF_YEARS = regex.compile(
    rf"""(?ix)
      (?<=(?:\b(?:AD|A\.D\.|BC|CE|ca?\.|circa|built|rebuilt|founded|dynasty|period|era|years)|公元)
          (?:\ (?:in|from|between))?[\ ,:(（]*)
      [1-9]\d\d-{_YEAR}
    | [1-9]\d\d-{_YEAR}(?=\ ?(?:(?-i:AD|CE)\b|A\.D\.|d\.C\.|年))"""
)


def without_contacts(text: str) -> str:
    """The text with a space in place of each address, handle, user ID and phone number."""
    if _SIGN_OF_ADDRESS.search(text):
        text = _ADDRESS.sub(" ", text)
    return _DIGITS.sub(_unless_harmless, text)


def _unless_harmless(match: regex.Match) -> str:
    number = match[0]
    is_long = sum(map(str.isdigit, number)) >= _MIN_DIGITS
    if _LOCAL_NUMBER.fullmatch(number):
        is_long = not _SPAN_OF_YEARS.match(match.string, match.start())
    return " " if is_long and not _NO_PHONE_NUMBER.fullmatch(number) else number
