"""The parameters of a link that say who follows it or when, and not where it leads."""

import re

NAMES = (
    r"utm_\w+|[a-z]{1,3}clid|[gw]braid|mc_[ce]id|_g[al]|__?hs\w+|mkt_tok|igshid|ref_src|cmpid|spm|trk"
    r"|phpsessid|jsessionid|_?wpnonce|nonce|cachebust\w*|x-(?:amz|goog)-[\w-]+|tracking_?id"
)
TRACKING = re.compile(rf"(?<=[?&])(?:{NAMES})=[^&#\s\"']*&?", re.IGNORECASE)
