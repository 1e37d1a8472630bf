"""Every state store behaves alike."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest
from redis import Redis

from scripts.redis_server import MISSING, free_port, redis_program, redis_server
from sense_runtime import SenseError, open_pack
from sense_runtime.state.model import AskedQuestion, Bookmark, Item, Session
from sense_runtime.state.redis import RedisState
from sense_runtime.state.sqlite import SqliteState

AWKWARD = "O'Neil\"; --\r\n{*}:밸브"


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    if not redis_program():
        pytest.skip(MISSING)
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path):
    """Opens a pack's store, as one more process would."""
    run = uuid.uuid4().hex
    with ExitStack() as stores:

        def connect(pack="shop"):
            if request.param == "redis":
                return stores.enter_context(closing(RedisState(request.getfixturevalue("redis_url"), pack + run)))
            return stores.enter_context(closing(SqliteState(tmp_path / pack)))

        yield connect


def seeing(hit):
    return lambda session: Session(explored=(*session.explored, hit))


def bookmark(name, notes=""):
    return Bookmark(name=name, notes=notes, position=(), created=datetime.now(UTC))


def ingest(store, **texts):
    store.ingest([Item(id=id_, text=text) for id_, text in texts.items()], dict.fromkeys(texts, b"\x00\xff"))


def log(store, after=0):
    return [(entry.id, entry.item and entry.item.text, vectors) for entry, vectors in store.entries_after(after)]


def test_sessions_and_bookmarks_belong_to_a_caller_and_a_pack(connect):
    store = connect()
    assert store.update_session("a:b", AWKWARD, seeing("x")) == Session(explored=("x",))
    store.save_bookmark("a:b", bookmark(AWKWARD))
    ingest(store, note="Kilns cool.")
    assert connect().session("a:b", AWKWARD).explored == ("x",)
    assert [mark.name for mark in connect().bookmarks("a:b")] == [AWKWARD]
    assert store.session("a", f"b:{AWKWARD}") == store.session("other", AWKWARD) == Session()
    assert store.bookmarks("a") == [] and store.forget("a", [], [AWKWARD]) == ([], [])
    other = connect("mill")
    assert (other.session("a:b", AWKWARD), other.bookmarks("a:b"), log(other)) == (Session(), [], [])


def test_changes_to_one_session_at_once_are_all_kept(connect):
    stores = [connect(), connect()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: stores[n % 2].update_session("ana", "s", seeing(str(n))), range(40)))
    assert sorted(map(int, stores[0].session("ana", "s").explored)) == list(range(40))


def test_a_change_applies_to_the_latest_session_and_not_to_the_one_last_read(connect):
    store = connect()
    assert store.session("ana", "s") == Session()
    connect().update_session("ana", "s", seeing("first"))
    assert sorted(store.update_session("ana", "s", seeing("second")).explored) == ["first", "second"]
    store.session("ana", "s")
    assert store.update_session("bo", "s", seeing("own")).explored == ("own",)


def test_a_bookmark_is_replaced_by_name_and_the_latest_comes_first(connect):
    store = connect()
    for name, notes in (("a", "old"), ("b", ""), ("c", ""), ("a", "new")):
        store.save_bookmark("ana", bookmark(name, notes))
    assert store.forget("ana", [], ["c", "c", "z"]) == ([], ["c"])
    assert [(mark.name, mark.notes) for mark in store.bookmarks("ana")] == [("a", "new"), ("b", "")]


def test_the_log_has_the_latest_entry_of_each_item_in_order(connect):
    store = connect()
    ingest(store, a="one", b="two", **{AWKWARD: AWKWARD})
    seen = store.entries_after(0)[-1][0].number
    ingest(store, a="three")
    assert store.forget("ana", ["b", "b", "z"], []) == (["b"], [])
    assert log(connect(), seen) == [("a", "three", b"\0\xff"), ("b", None, b"")]
    assert log(connect()) == [(AWKWARD, AWKWARD, b"\0\xff"), *log(store, seen)]
    assert log(store, store.entries_after(0)[-1][0].number) == []


def test_thousands_of_items_go_in_one_call_and_come_back_in_order(connect):
    store, ids = connect(), [f"n{number}" for number in range(3_000)]
    ingest(store, **dict.fromkeys(ids, "text"))
    assert [id_ for id_, _, _ in log(store)] == ids == store.forget("ana", ids, [])[0]


def test_sessions_expire_and_make_room_while_bookmarks_and_items_stay(connect, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_SESSION_IDLE_HOURS", "2")
    monkeypatch.setenv("SENSE_MAX_SESSIONS", "2")
    store, now = connect(), time.time()
    store.save_bookmark("ana", bookmark("kept"))
    ingest(store, note="Kept.")
    for hours, name in ((0, "idle"), (0, "busy"), (1.5, "busy"), (3, "new")):
        monkeypatch.setattr(time, "time", lambda hours=hours: now + 3600 * hours)
        store.update_session("ana", name, seeing("x"))
    assert [len(store.session("ana", name).explored) for name in ("idle", "busy", "new")] == [0, 2, 1]
    assert len(store.bookmarks("ana")) == len(log(store)) == 1


def test_a_limit_refuses_all_of_what_is_new_and_lets_what_is_there_change(connect, monkeypatch):
    store = connect()
    writes = {
        "SESSIONS": lambda name: store.update_session("ana", name, seeing("x")),
        "BOOKMARKS": lambda name: store.save_bookmark("ana", bookmark(name)),
        "INGESTED_ITEMS": lambda name: ingest(store, **{"a": name, name: name}),
    }
    for limit, write in writes.items():
        write("a"), write("b")
        monkeypatch.setenv(f"SENSE_MAX_{limit}", "1")
        write("b")
        with pytest.raises(SenseError, match=f"SENSE_MAX_{limit}"):
            write("c")
    assert (store.session("ana", "c"), len(store.bookmarks("ana"))) == (Session(), 2)
    assert [(id_, text) for id_, text, _ in log(store)] == [("a", "b"), ("b", "b")]


def test_in_redis_only_sessions_have_an_expiry_and_a_newer_format_is_left_alone(redis_url):
    with closing(RedisState(redis_url, "kiln")) as store, Redis.from_url(redis_url, decode_responses=True) as redis:
        store.update_session("ana", "s", seeing("x"))
        store.save_bookmark("ana", bookmark("b"))
        ingest(store, note="Kept.")
        lives = {key: redis.ttl(key) for key in redis.keys("sense:{kiln}:*")}
        assert len(lives) == 7 and all((0 < ttl <= 86_400) == ("session" in key) for key, ttl in lives.items())
        redis.set("sense:{kiln}:format", 99)
        with pytest.raises(SenseError, match=r"has format 99.* Upgrade Sense"):
            store.forget("ana", ["note"], [])
        assert redis.hkeys("sense:{kiln}:items") == ["note"]


@pytest.mark.usefixtures("redis_url")
def test_engines_share_redis_through_its_crash_and_see_new_items_after_its_loss(built_atlas, tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.setenv("SENSE_STATE_URL", f"redis://127.0.0.1:{port}")

    def found(engine):
        return sorted(hit["id"] for hit in engine.search("zeppelin", mode="keyword").data["hits"])

    with open_pack(built_atlas.name) as first, open_pack(built_atlas.name) as second:
        with redis_server(tmp_path, port):
            first.navigate().ingest([{"id": id_, "text": "A zeppelin."} for id_ in "ab"])
            first.navigate().move("to_point:film")
        with pytest.raises(SenseError, match="SENSE_STATE_URL cannot be used"):
            found(second)
        with redis_server(tmp_path, port):
            assert found(second) == ["a", "b"] and second.navigate().status().data["position"] == "Glass Meridian"
        (tmp_path / "empty").mkdir()
        with redis_server(tmp_path / "empty", port):
            first.navigate().ingest([{"id": "c", "text": "A zeppelin."}])
            assert "c" in found(second)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://:hunter2@127.0.0.1",
        "redis://:hunter2/x@127.0.0.1",
        "redis://:hunter2@",
        "redis://:hunter2@127.0.0.1:{port}?socket_timeout=soon",
        "redis://:hunter2@127.0.0.1:{port}?colour=red",
        "redis://:hunter2@127.0.0.1:{port}",
    ],
)
def test_a_bad_address_or_password_is_one_error_without_the_password(redis_url, url):
    with pytest.raises(SenseError, match="SENSE_STATE_URL") as raised:
        RedisState(url.format(port=redis_url.split(":")[-1]), "shop").bookmarks("ana")
    assert "hunter2" not in str(raised.value)


def test_saved_segments_are_shared_until_they_are_dropped(connect):
    writer, reader = connect(), connect()
    assert reader.segment("a") == b""
    reader.drop_segments_except([])
    for name in "abcdefghij":
        writer.save_segment(name, b"\0\xff" + name.encode())
    reader.drop_segments_except(list("bcdefghijz"))
    assert [writer.segment(name) for name in "abj"] == [b"", b"\0\xffb", b"\0\xffj"]
    assert connect("other").segment("b") == b""


def test_sessions_are_listed_for_one_caller_or_for_all_with_the_latest_first(connect):
    store = connect()
    assert store.sessions(None, 5) == []
    for caller, name in [("ann", "one"), (AWKWARD, AWKWARD), ("ann", "two"), ("ann", "one")]:
        store.update_session(caller, name, seeing(name))
    assert [(one.caller, one.name) for one in connect().sessions(None, 2)] == [("ann", "one"), ("ann", "two")]
    assert [(one.name, one.session.explored) for one in store.sessions(AWKWARD, 5)] == [(AWKWARD, (AWKWARD,))]
    assert connect("other").sessions(None, 5) == []


def test_questions_are_kept_for_a_limited_time_and_up_to_a_limit(connect, monkeypatch):
    store = connect()
    assert store.questions(None) == []

    def ask(text, caller="ann", days_ago=0):
        at = datetime.now(UTC) - timedelta(days=days_ago)
        store.record_question(AskedQuestion(at=at, caller=caller, tool="ask", text=text, status="found", build="b"))

    def kept(caller=None):
        return [question.text for question in connect().questions(caller)]

    ask("expired", days_ago=31), ask("old", days_ago=29), ask(AWKWARD, "bob"), ask("new")
    assert (kept(), kept("ann"), connect("other").questions(None)) == (["new", AWKWARD, "old"], ["new", "old"], [])
    monkeypatch.setenv("SENSE_MAX_QUESTION_DAYS", "90")
    assert "expired" not in kept()
    monkeypatch.setenv("SENSE_MAX_QUESTION_DAYS", "7")
    assert kept() == ["new", AWKWARD]
    monkeypatch.setenv("SENSE_MAX_RECORDED_QUESTIONS", "2")
    ask("newest")
    assert kept() == ["newest", "new"]
