"""Searches Openverse and Wikimedia Commons for pictures that may be changed and used commercially."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from importlib.metadata import version
from itertools import islice
from typing import Any, cast

import httpx
import tenacity

from tacit.builder.drafts import Credit, Hit
from tacit.builder.pictures.openverse_token import ADVICE, token_from_environment
from tacit.builder.project import PictureSettings
from tacit.builder.wording import one_line
from tacit.core.errors import DataError, quoted
from tacit.core.limits import MAX_PICTURE_BYTES, MIB
from tacit.runtime.errors import UnavailableError

_API_URLS = {
    "openverse": "https://api.openverse.org/v1/images/",
    "commons": "https://commons.wikimedia.org/w/api.php",
}
# The most that Openverse gives a caller with no account.
_PAGE_SIZE = 20
_MAX_PAGES = 12
_MAX_WAIT_SECONDS = 60
_TRIES = 3
_OPEN_LICENCE = re.compile(r"(?:CC0|CC[ -]BY(?:-SA)?|PDM|Public domain)(?:[ -]\d.*)?", re.IGNORECASE)
_TAG = re.compile(r"<[^>]*>")


class _RateLimitedError(UnavailableError):
    def __init__(self, retry_after: str) -> None:
        self.seconds = int(retry_after) if retry_after.isdecimal() else _MAX_WAIT_SECONDS
        super().__init__(f"the server limits our rate, so wait {self.seconds:,} seconds")


class Library:
    def __init__(self, settings: PictureSettings) -> None:
        self._name = settings.source
        self._api = httpx.URL(str(settings.api_url or _API_URLS[settings.source]))
        # Wikimedia asks callers to say who they are.
        agent = f"tacit-eval/{version('tacit-eval')}" + (f" ({settings.contact})" if settings.contact else "")
        self._http = httpx.Client(
            headers={"user-agent": agent},
            timeout=30,
            follow_redirects=True,
            event_hooks={"request": [self._check_address]},
        )
        self._token = token_from_environment(self._http, self._api) if self._name == "openverse" else None

    def close(self) -> None:
        self._http.close()

    def search(self, term: str, count: int) -> tuple[Hit, ...]:
        found = self._openverse(term) if self._name == "openverse" else self._commons(term)
        usable = (hit for hit in found if hit.url and _OPEN_LICENCE.fullmatch(hit.credit.licence))
        try:
            return tuple(islice(usable, count))
        except _RateLimitedError as error:
            cause = f"{error}, or {ADVICE}" if self._name == "openverse" and not self._token else str(error)
        except (DataError, UnavailableError) as error:
            cause = str(error)
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = "the reply is not in the API's format, so check pictures.api_url"
        raise UnavailableError(
            f"searching {self._name} for {quoted(term)} failed: {cause}. The same command resumes"
        )

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(_RateLimitedError),
        wait=tenacity.wait_exception(lambda error: cast(_RateLimitedError, error).seconds),
        stop=lambda state: state.attempt_number >= _TRIES or state.upcoming_sleep > _MAX_WAIT_SECONDS,
        reraise=True,
    )
    def download(self, url: str, parameters: Mapping[str, str | int] | None = None) -> bytes:
        """Raises DataError if it will never work, and UnavailableError if it may later."""
        # Only searches have parameters. Pictures are on other people's servers, which must get no token.
        token = self._token if parameters else None
        try:
            with self._http.stream("GET", url, params=parameters, auth=token) as response:
                if response.is_success:
                    return _bounded_content(response)
        except (httpx.InvalidURL, httpx.TooManyRedirects, httpx.DecodingError) as error:
            raise DataError(f"the address is unusable ({type(error).__name__})") from None
        except httpx.HTTPError as error:
            raise UnavailableError(f"the server cannot be reached ({type(error).__name__})") from None
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            raise _RateLimitedError(response.headers.get("retry-after", ""))
        failure = UnavailableError if response.is_server_error else DataError
        raise failure(f"the server answered {response.status_code}")

    def _check_address(self, request: httpx.Request) -> None:
        """These URLs are untrusted. Requiring https keeps them from reaching plain-HTTP internal services."""
        url, api = request.url, self._api
        if url.scheme != "https" and (url.scheme, url.host, url.port) != (api.scheme, api.host, api.port):
            raise DataError("the address is not https")

    def _ask(self, parameters: Mapping[str, str | int]) -> Any:
        return json.loads(self.download(str(self._api), parameters))

    def _openverse(self, term: str) -> Iterator[Hit]:
        query = {"q": term, "license_type": "commercial,modification", "mature": "false"}
        for page in range(1, _MAX_PAGES + 1):
            body = self._ask({**query, "page_size": _PAGE_SIZE, "page": page})
            for found in body["results"]:
                code = _text(found.get("license")).upper()
                licence = (
                    f"{'CC ' if code.startswith('BY') else ''}{code} {_text(found.get('license_version'))}"
                )
                links = _text(found.get("license_url")), _text(found.get("foreign_landing_url"))
                yield Hit(
                    _text(found.get("url")), Credit(_text(found.get("creator")), licence.strip(), *links)
                )
            if page >= body["page_count"]:
                return

    def _commons(self, term: str) -> Iterator[Hit]:
        query: dict[str, str | int] = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "generator": "search",
            "gsrsearch": f"{term} filetype:bitmap",
            "gsrnamespace": 6,
            "gsrlimit": _PAGE_SIZE,
            "prop": "imageinfo",
            "iiprop": "url|extmetadata",
            "iiurlwidth": 1280,
            "iiextmetadatafilter": "Artist|LicenseShortName|LicenseUrl",
        }
        following: dict[str, str | int] = {}
        for _ in range(_MAX_PAGES):
            body = self._ask(query | following)
            if "error" in body:
                raise DataError(quoted(_text(body["error"].get("info"))))
            # A generator lists pages by their id; `index` is the rank in the search.
            for page in sorted(body.get("query", {}).get("pages", ()), key=lambda page: page.get("index", 0)):
                yield from map(_commons_hit, page.get("imageinfo", ())[:1])
            if not (following := body.get("continue")):
                return


def _commons_hit(info: Mapping[str, Any]) -> Hit:
    facts = info.get("extmetadata") or {}
    creator, licence, licence_url = (
        one_line(html.unescape(_TAG.sub("", _text(facts.get(name, {}).get("value")))))
        for name in ("Artist", "LicenseShortName", "LicenseUrl")
    )
    url = _text(info.get("thumburl") or info.get("url"))
    return Hit(url, Credit(creator, licence, licence_url, _text(info.get("descriptionurl"))))


def _text(value: object) -> str:
    return one_line(str(value or "").encode(errors="replace").decode().replace("\0", ""))[:2000]


def _bounded_content(response: httpx.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_PICTURE_BYTES:
            raise DataError(f"the download is over the limit of {MAX_PICTURE_BYTES // MIB} MiB")
    return bytes(content)
