"""Patterns for links and handles, which both Java and RE2 can run."""

import string

HOST = r"(?i)^(?:[a-z]+://)?(?:www\.)?(?P<host>[^/?#:\s]+)"

_PLATFORM_HOSTS = (
    "twitter.com x.com twimg.com twitpic.com yfrog.com "
    "reddit.com redd.it redditmedia.com reddituploads.com "
    "bsky.app bsky.social t.me telegram.me slack.com slack-edge.com slack-files.com "
    "tenor.com giphy.com klipy.com gfycat.com redgifs.com imgur.com"
)
# Mastodon has thousands of hosts, so its posts and media are known by their paths.
_MASTODON_PATH = r"[^/]+/((@[^/]+|users/[^/]+/statuses)/\d{15,}|(system/)?media_attachments/)"
# A link to a post or to its picture is no news article.
PLATFORM_LINK = (
    r"(?i)^([a-z]+://)?(([\w-]+\.)*("
    + _PLATFORM_HOSTS.replace(".", r"\.").replace(" ", "|")
    + rf")([/?#:]|$)|{_MASTODON_PATH})"
)

# Java looks single characters up in a table, but tests each range or \w of a class in turn.
WORD = string.ascii_letters + string.digits + "_"
# Without a scheme, only a well-known ending tells `bit.ly/x` from `Node.js/React`.
_DOMAIN = (
    rf"(?:[{WORD}-]+\.){{1,6}}"
    r"(?:com|org|net|edu|gov|info|news|social|blog|app|dev|xyz|io|co|ly|be|me|tv"
    r"|gl|ms|us|uk|ca|au|nz|de|fr|es|it|nl|ch|eu|ru|br|in|jp|cn|kr)"
)
BARE_LINK = rf"(?:www\.|{_DOMAIN}/)"
# What follows the @: a domain as on Bluesky, or a name, with its server as on Mastodon.
HANDLE = rf"(?:{_DOMAIN}\b|\w+(?:@[\w-]+(?:\.[\w-]+){{1,6}})?)"
