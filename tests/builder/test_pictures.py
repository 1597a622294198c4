"""Pictures from a folder, and from scripted stand-ins for Openverse and Wikimedia Commons."""

import sys
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter
from skimage.data import astronaut

from tacit.builder.drafts import Stage, State
from tacit.builder.export import export
from tacit.builder.pictures import faces
from tacit.core.errors import DataError
from tacit.runtime.errors import InvalidArgumentError, UnavailableError
from tests.builder.writing import encoded, pattern, writer
from tests.support.hosted_server import HostedServer, Raw


class PictureServer(HostedServer):
    """`search` turns a query into a reply. Any path but /api is a picture, unless `files` says otherwise."""

    def __init__(self):
        self.search, self.files, self.requests = None, {}, []

    def __enter__(self):
        super().__enter__()
        handler = self._http.RequestHandlerClass
        self._http.RequestHandlerClass = type("Getting", (handler,), {"do_GET": handler.do_POST})
        return self

    def handle(self, method, path, headers, body):
        self.requests.append((path, headers))
        url = urlsplit(path)
        if url.path == "/auth_tokens/token/":
            return self.sign_in(headers, dict(parse_qsl(body.decode())))
        if url.path == "/api":
            return self.search(dict(parse_qsl(url.query)))
        return self.files.get(url.path) or Raw(200, encoded(pattern(100 + int(url.path[1:]))))


@pytest.fixture
def library():
    with PictureServer() as server:
        yield server


def search_at(shop, library, source, **settings):
    shop.configure(pictures={"source": source, "api_url": f"{library.base_url}/api", **settings})


def of_older_woman(shop):
    entries = shop.entries(Stage.PICTURES)
    return {
        each.draft.origin.rpartition("/")[2]: each
        for each in entries
        if each.draft.key_word_id == "older_woman"
    }


def openverse_page(urls, page_count=1, licence="by-sa"):
    credit = {"creator": "A. Author", "license_url": "licence page", "foreign_landing_url": "landing page"}
    results = [{"url": url, "license": licence, "license_version": "2.0", **credit} for url in urls]
    return Raw(200, {"page_count": page_count, "results": results})


def test_unfit_pictures_are_dropped_and_a_reviewer_may_overrule_the_model(shop, scripted):
    shop.add_picture("older woman/blurry.jpg", encoded(pattern(10).filter(ImageFilter.GaussianBlur(5))))
    shop.add_picture("older woman/tiny.jpg", encoded(pattern(11, side=64)))
    shop.add_picture("older woman/larger-copy.jpg", encoded(pattern(0, side=400), quality=40))
    shop.add_picture("older woman/same.jpg", encoded(pattern(0)))
    shop.add_picture("older woman/half.jpg", encoded(pattern(12))[:2000])
    shop.add_picture("older woman/.DS_Store", b"x")
    doubted = iter(["No, it does not."])
    scripted.script = lambda query, picture: next(doubted, None) or writer(query, picture)
    shop.run()
    pictures = of_older_woman(shop)
    assert {name: entry.fault or entry.flag for name, entry in pictures.items()} == {
        "0.jpg": "is irrelevant, says the model",
        "1.jpg": "",
        "blurry.jpg": "is blurry",
        "tiny.jpg": "is tiny",
        "larger-copy.jpg": "is a duplicate",
        "same.jpg": "is a duplicate",
        "half.jpg": "cannot be read",
    }
    assert pictures["0.jpg"].state is State.DROPPED
    shop.decide(Stage.PICTURES, pictures["0.jpg"].draft.id)
    assert of_older_woman(shop)["0.jpg"].state is State.ACCEPTED


def test_a_renamed_picture_keeps_its_decision_and_a_replaced_one_does_not(shop):
    shop.run()
    for entry in of_older_woman(shop).values():
        shop.decide(Stage.PICTURES, entry.draft.id)
    folder = shop.folder / "pictures/older woman"
    (folder / "0.jpg").rename(folder / "new.jpg")
    shop.add_picture("older woman/1.jpg", encoded(pattern(50)))
    shop.run(accept_all=False)
    states = {name: entry.state for name, entry in of_older_woman(shop).items()}
    assert states == {"new.jpg": State.ACCEPTED, "1.jpg": State.WAITING}


def test_metadata_is_stripped_and_faces_are_blurred_on_request(shop, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret name"
    shop.add_picture(
        "older woman/face.jpg", encoded(Image.fromarray(astronaut()), exif=exif, comment="secret")
    )

    def detail():
        path = shop.folder / "state/prepared" / of_older_woman(shop)["face.jpg"].draft.file
        assert b"secret" not in path.read_bytes()
        edges = np.abs(np.diff(np.asarray(Image.open(path).convert("L"), dtype=float)))
        return edges[90:160, 190:260].mean(), edges[330:400, 130:200].mean()

    shop.run()
    face, badge = detail()
    shop.configure(pictures={"blur_faces": True})
    with pytest.raises(DataError, match="blur_faces has changed"):
        shop.look(lambda board: export(board, tmp_path / "out"))
    shop.run()
    assert detail()[0] < face / 4
    assert detail()[1] == pytest.approx(badge, rel=0.05)


def test_a_missing_extra_is_named_before_any_call(shop, scripted, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.feature", None)
    faces._detector.cache_clear()
    shop.configure(pictures={"blur_faces": True}, questions={"rounds": 1})
    with pytest.raises(InvalidArgumentError, match=r"pip install 'scikit-image>="):
        shop.run()
    assert not scripted.asked


def test_openverse_is_paged_credited_and_asked_once(shop, library):
    busy = [Raw(429, headers={"retry-after": "0"})]

    def search(query):
        assert (query["license_type"], query["mature"]) == ("commercial,modification", "false")
        page = int(query["page"])
        found = openverse_page([f"{library.base_url}/{page}"], 4, "by-nd" if page == 2 else "by-sa")
        return busy.pop() if busy else found

    library.search, library.files = search, {"/3": Raw(404)}
    search_at(shop, library, "openverse", contact="our team")
    shop.run()
    pictures = of_older_woman(shop)
    assert list(pictures) == ["0.jpg", "1.jpg", "1", "3", "4"]
    assert "404" in pictures["3"].draft.unreadable
    found = pictures["4"].draft
    assert (found.creator, found.licence, found.source) == ("A. Author", "CC BY-SA 2.0", "landing page")
    assert all(headers["user-agent"].endswith("(our team)") for _, headers in library.requests)
    library.requests.clear()
    shop.run()
    assert library.requests == []


def test_commons_is_continued_and_its_markup_becomes_text(shop, library):
    def page(number, licence):
        facts = {"Artist": {"value": '<a href="x">A &amp; B</a>'}, "LicenseShortName": {"value": licence}}
        info = {
            "thumburl": f"{library.base_url}/{number}",
            "descriptionurl": "file page",
            "extmetadata": facts,
        }
        return {"index": number, "imageinfo": [info]}

    def search(query):
        assert (query["generator"], query["gsrnamespace"], query["formatversion"]) == ("search", "6", "2")
        if not query["gsrsearch"].startswith("older woman"):
            return Raw(200, {"batchcomplete": True})
        if "gsroffset" in query:
            return Raw(200, {"query": {"pages": [page(5, "CC0"), page(4, "Public domain")]}})
        pages = [page(1, "CC BY 4.0"), page(2, "GFDL"), {"index": 3}]
        return Raw(200, {"continue": {"gsroffset": 3, "continue": "gsroffset||"}, "query": {"pages": pages}})

    library.search = search
    search_at(shop, library, "commons", per_key_word=2)
    shop.run()
    found = [(name, each.draft.creator, each.draft.licence) for name, each in of_older_woman(shop).items()]
    assert found[2:] == [("1", "A & B", "CC BY 4.0"), ("4", "A & B", "Public domain")]


def test_a_result_cannot_send_us_to_another_plain_server_and_a_passing_fault_is_tried_again(shop, library):
    with PictureServer() as other:
        urls = [f"{other.base_url}/1", f"{library.base_url}/2", f"{library.base_url}/3"]
        library.search = lambda query: openverse_page(urls)
        library.files = {"/2": Raw(302, headers={"location": f"{other.base_url}/2"}), "/3": Raw(503)}
        search_at(shop, library, "openverse")
        shop.run()
        assert "3" not in of_older_woman(shop)
        del library.files["/3"]
        shop.run()
        assert other.requests == []
    pictures = of_older_woman(shop)
    assert [pictures[name].draft.unreadable for name in "123"] == ["the address is not https"] * 2 + [""]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(500), "answered 500"),
        (Raw(429, headers={"retry-after": "3600"}), "wait 3,600 seconds"),
        (Raw(200, b"<html>"), "not in the API's format"),
        (Raw(200, {"error": {"info": "Search is busy."}}), "Search is busy"),
    ],
)
def test_a_failed_search_says_why(shop, library, reply, message):
    library.search = lambda query: reply
    search_at(shop, library, "commons")
    with pytest.raises(UnavailableError, match=f"searching commons for 'older woman' failed: .*{message}"):
        shop.run()


def test_files_that_nothing_reads_are_named(shop):
    shop.add_picture("older women/5.jpg", encoded(pattern(5)))
    shop.add_picture("holiday/6.jpg", encoded(pattern(6)))
    shop.add_picture("loose.jpg", encoded(pattern(7)))
    shop.add_picture(".DS_Store", b"x")
    shop.add_picture("credits.xlsx", b"x")
    shop.add_picture("credits.csv", b"file,creator\n0.JPG,A\nolder woman/1.jpg,B\nolder woman/gone.jpg,C\n")
    (shop.folder / "seeds.xlsx").touch()
    shop.run()
    assert [line.removeprefix("Warning: ") for line in shop.told if line.startswith("Warning")] == [
        "'seeds.xlsx' is not read, since `seeds` in project.yaml names seeds.csv",
        "'pictures/credits.xlsx' is not used; name it credits.csv",
        "'pictures/holiday' is not used, since no key word has that name; rename it, or add a seed",
        "'pictures/loose.jpg' is not used; move it into pictures/KEY WORD/",
        "'pictures/older women' is not used, since no key word has that name; did you mean 'older woman'?",
        "pictures/credits.csv credits '0.JPG', which is no picture; did you mean 'older woman/0.jpg'?",
        "pictures/credits.csv credits 'older woman/gone.jpg', which is no picture; write it as KEY WORD/FILE",
    ]


def test_openverse_gets_a_token_which_is_renewed_and_reaches_no_picture(shop, library, monkeypatch):
    tokens = iter(["expired", "fresh"])

    def sign_in(headers, form):
        assert headers["content-type"] == "application/x-www-form-urlencoded"
        if form != {"grant_type": "client_credentials", "client_id": "ours", "client_secret": "s3cret"}:
            return Raw(401, {"error": "invalid_client"})
        return Raw(200, {"access_token": next(tokens), "token_type": "Bearer", "expires_in": 43200})

    def search(query):
        return {
            None: Raw(429, headers={"retry-after": "3000"}),
            "Bearer expired": Raw(401),
            "Bearer fresh": openverse_page([f"{library.base_url}/1"]),
        }[library.requests[-1][1].get("authorization")]

    library.search, library.sign_in = search, sign_in
    search_at(shop, library, "openverse")
    with pytest.raises(UnavailableError, match=r"wait 3,000 seconds, or register .* OPENVERSE_CLIENT_ID"):
        shop.run()
    monkeypatch.setenv("OPENVERSE_CLIENT_ID", "ours")
    with pytest.raises(InvalidArgumentError, match="set both"):
        shop.run()
    monkeypatch.setenv("OPENVERSE_CLIENT_SECRET", "wrong")
    with pytest.raises(InvalidArgumentError, match="does not accept OPENVERSE_CLIENT_ID"):
        shop.run()
    monkeypatch.setenv("OPENVERSE_CLIENT_SECRET", "s3cret")
    shop.run()
    assert of_older_woman(shop)["1"].state is State.ACCEPTED
    assert [headers.get("authorization") for path, headers in library.requests if path == "/1"] == [None]
    assert not any(b"s3cret" in path.read_bytes() for path in shop.folder.rglob("*.*"))
