"""Make a form act once, though a double click or a retry sends it twice.

Every page gives its forms a random ticket. A post that repeats an accepted one, ticket and all, does nothing
and is sent where the first was.
"""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from fastapi import Request, Response

FIELD = "ticket"
MAX_REMEMBERED = 500


@dataclass
class _Post:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    redirect: Response | None = None  # set once it has been accepted


class RecentPosts:
    def __init__(self) -> None:
        self._posts: OrderedDict[bytes, _Post] = OrderedDict()

    async def answer(self, request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
        body = await request.body()
        if f"&{FIELD}=".encode() not in b"&" + body:
            return await handle(request)
        key = hashlib.sha256(request.url.path.encode() + b"\n" + body).digest()
        post = self._posts.setdefault(key, _Post())
        if len(self._posts) > MAX_REMEMBERED:
            self._posts.popitem(last=False)
        async with post.lock:
            response = post.redirect or await handle(request)
            if response.status_code == 303:
                post.redirect = response
            return response
