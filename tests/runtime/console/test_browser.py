"""The console as a person uses it, in Chromium. Playwright holds this thread's event loop, so they share one module."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import anyio
import pytest
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect, sync_playwright

from sense_runtime.engine.pack import live_build
from sense_runtime.server.http.tokens import add_token
from sense_runtime.state.model import AskedQuestion
from tests.loopback import serving

PATIENCE_MS = 240_000
VIEWS = [
    *("ask", "ask?q=What is the revenue by town?", "ask?q=How does the kiln cool?", "map", "map?step=look:kiln"),
    *("data", "tables", "table?id=sales", "sql?sql=FROM sales", "metrics?period=month", "documents"),
    *("document?id=kiln.md", "graph", "report", "builds", "questions", "teach?q=Who?&sql=SELECT 1&gold=1"),
]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The browser tests need chromium on the PATH.")
    expect.set_options(timeout=PATIENCE_MS // 4)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def address(host_console, pottery, diary):
    with host_console(pottery.engine, diary) as url:
        yield url


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page()
    tab.set_default_timeout(PATIENCE_MS)
    tab.faults = []
    tab.on("pageerror", lambda error: tab.faults.append(error))
    tab.on("dialog", lambda dialog: (tab.faults.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: "Content Security Policy" in message.text and tab.faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or tab.faults.append(request.url))
    return tab


@pytest.fixture
def page(tab, address, pottery):
    """Any script error, dialog, breach of the security policy or request to another host fails the test."""
    tab.visit = lambda view: tab.goto(f"{address}/{pottery.name}/{view}")
    tab.faults.clear()
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    assert tab.faults == []


def click(page, role, name):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def rows(page):
    return [row.split("\t") for row in page.locator("table.rows tbody tr").all_inner_texts()]


def asked(engine, text, status, caller="agent"):
    question = AskedQuestion(at=datetime.now(UTC), caller=caller, tool="ask", text=text, status=status, build="old")
    live_build(engine).state.record_question(question)


def test_rows_come_with_a_chart_and_sql_that_can_be_edited_and_run_by_keyboard(page, pottery):
    page.visit("data")
    click(page, "link", "Ask")
    page.get_by_label("Question").fill("What is the revenue by town?")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert sorted(rows(page)) == [["Leek", "45"], ["Stone", "25"]]
    long, short = sorted((bar.bounding_box()["width"] for bar in page.locator(".bars rect").all()), reverse=True)
    assert short / long == pytest.approx(25 / 45, abs=0.01)
    expect(page.locator("#status")).to_contain_text("Found")
    expect(page.locator("#routing li").first).to_contain_text(re.compile("nl2sql.*shown.*knowing.*revenue", re.S))
    assert page.locator("#agent pre").text_content() == pottery.engine.ask("What is the revenue by town?").text
    page.get_by_label("SQL", exact=True).fill("SELECT max(amount) AS most FROM sales")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    expect(page.locator("#result dd")).to_have_text("30")
    page.get_by_label("SQL", exact=True).fill("DELETE FROM sales")
    click(page, "button", "Run SQL")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("SQL", exact=True)).to_have_value("DELETE FROM sales")


def test_a_passage_has_its_words_marked_and_is_one_click_from_its_place(page):
    page.visit("ask?q=Why open the vents at dawn?")
    first = page.locator(".passage").first
    assert first.locator("mark").all_inner_texts() == ["Open", "vents", "dawn"]
    expect(page.locator("#plain li").first).to_contain_text("In the evidence")
    first.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Kiln manual")
    expect(page.locator("#passage")).to_contain_text("cools overnight")
    expect(page.locator(".passage").first).to_contain_text("Fire the kiln slowly")
    expect(page.locator("#passage")).not_to_contain_text("Fire the kiln slowly")
    assert page.locator(".inner td").all_inner_texts() == ["cone", "degrees", "six", "1222"]


def test_an_unsure_path_comes_with_the_others_that_the_question_may_mean(page):
    page.visit("ask?q=What does Red Clay's smuggler supply?")
    expect(page.locator(".alternatives")).to_contain_text("Red Clay <-SUPPLIES- Quarry Ltd")


def test_a_path_is_drawn_and_leads_into_the_graph_which_expands_from_any_node(page):
    page.visit("ask?q=Who supplies Red Clay?")
    expect(page.locator(".node.answer text")).to_have_text("Quarry Ltd")
    expect(page.locator(".relation")).to_have_text("SUPPLIES")
    click(page, "link", "Red Clay")
    assert sorted(page.locator(".node text").all_text_contents()) == ["Big Jug", "Quarry Ltd", "Red Clay"]
    click(page, "link", "Quarry Ltd")
    expect(page.locator(".node")).to_have_count(4)
    page.visit("graph?q=market")
    expect(page.locator("main")).to_contain_text("Showing a sample")
    click(page, "link", "84 more")
    expect(page.locator("#list")).to_contain_text("Showing 1 to 60 of 100 nodes")


def test_the_map_zooms_and_shows_the_passage_under_the_pointer(page):
    page.visit("map")
    svg = page.locator("#map")
    x, y, _ = json.loads(svg.get_attribute("data-points"))[0]
    where = svg.evaluate("(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()", [x, y])
    page.mouse.move(where["x"], where["y"])
    expect(page.get_by_role("tooltip")).to_contain_text("Wedge the clay")
    assert page.locator(".label").count() >= 2
    page.mouse.wheel(0, -400)
    expect(svg).not_to_have_attribute("viewBox", "-620 -430 1240 860")
    svg.press("0")
    expect(svg).to_have_attribute("viewBox", "-620 -430 1240 860")
    page.mouse.click(where["x"], where["y"])
    expect(page.locator("#selected")).to_contain_text("Wedge the clay")
    click(page, "link", "Move here")
    expect(page.locator("#trail")).to_contain_text("move to Clay")
    assert page.locator(".here").locator("..").get_attribute("transform") == f"translate({x} {y})"


def test_navigation_on_the_map_finds_what_the_tools_find_and_records_nothing(page, pottery):
    def pinned():
        return [pin.get_attribute("data-id") for pin in page.locator(".pin").all()][::-1]

    page.visit("map")
    sessions = live_build(pottery.engine).state.sessions(None, 99)
    for words, button in [("glaze", "Move toward"), ("pot in the kiln", "Look")]:
        page.get_by_label("A subject or question").fill(words)
        click(page, "button", button)
    assert live_build(pottery.engine).state.sessions(None, 99) == sessions
    agent = pottery.engine.navigate("twin")
    agent.move("toward:glaze")
    assert pinned() == [hit["id"] for hit in agent.look("pot in the kiln").data["hits"]]
    expect(page.locator(".trail, .beam")).to_have_count(2)
    members = page.locator(".members").get_attribute("d").count("M")
    assert members >= len(pinned())
    expect(page.locator("#legend")).to_contain_text(f"{members} in the cone")
    for button in ("Intersect", "Find a path"):
        page.get_by_label("One subject").fill("clay")
        page.get_by_label("Another").fill("glaze")
        click(page, "button", button)
    expect(page.locator(".route")).to_have_count(1)
    click(page, "link", "intersect clay & glaze")
    expect(page.locator(".cone")).to_have_count(2)
    assert pinned() == [hit["id"] for hit in agent.intersect(["clay", "glaze"]).data["hits"]]


def test_an_agents_session_is_followed_as_it_goes(page, pottery):
    agent = pottery.engine.navigate("tour")
    agent.look("glaze", k=2)
    page.visit("map")
    click(page, "link", "local / tour")
    expect(page.locator(".pin")).to_have_count(2)
    agent.move("toward:clay")
    [hit] = agent.look("vents at dawn", k=1).data["hits"]
    expect(page.locator("#trail li")).to_have_text(["look glaze", "move toward clay", "look vents at dawn"])
    expect(page.locator(".pin")).to_have_attribute("data-id", hit["id"])
    expect(page.locator(".trail, .beam")).to_have_count(2)


def test_the_data_pages_show_keys_profiles_metrics_documents_and_the_report(page):
    page.visit("data")
    expect(page.locator(".stats dd").first).to_have_text("27 rows")
    click(page, "link", "Tables")
    expect(page.locator(".diagram .arrow")).to_have_count(1)
    click(page, "link", "sales")
    expect(page.get_by_role("row", name="amount").first).to_contain_text("5 to 30")
    assert rows(page)[0] == ["1", "1", "2024-01-05", "10"]
    click(page, "link", "Metrics")
    expect(page.locator("#result dd")).to_have_text("70")
    with page.expect_navigation():
        page.get_by_label("Over time").select_option("month")
    expect(page.locator(".lines circle")).to_have_count(3)
    page.visit("metrics")
    with page.expect_navigation():
        page.locator("select[name=by]").select_option("potters.town")
    assert rows(page) == [["Leek", "45"], ["Stone", "25"]]
    page.visit("documents?q=GLAZ")
    expect(page.locator("tbody a")).to_have_text(["Glazes"])
    click(page, "link", "Load report")
    expect(page.get_by_role("row", name="shop.sales").locator("td")).to_have_text(["shop.sales", "4", "4", "None"])


def test_unanswered_questions_are_grouped_and_counted(page, host_console, make_pack):
    engine = make_pack({"d/a.md": "Nothing much."}, sources={"d": {"type": "documents", "path": "d"}})
    for text in ["What is the churn rate?"] * 2 + ["Customer churn rate", "Do you ship to Ireland?", "Open late?"]:
        asked(engine, text, "not_found")
    asked(engine, "Open late?", "found")
    with host_console(engine) as url:
        page.goto(f"{url}/{engine.name}/questions")
        expect(page.locator(".count")).to_have_text(["3", "1"])
        expect(page.locator(".asked")).to_have_text(
            ["What is the churn rate?", "Customer churn rate", "Do you ship to Ireland?"]
        )
        click(page, "link", "Found 1")
        expect(page.locator(".asked")).to_have_text(["Open late?"])


def test_markup_in_a_document_a_cell_a_node_and_a_question_is_shown_as_text(page, pottery, markup):
    asked(pottery.engine, markup, "not_found", caller=markup)
    pottery.engine.navigate(markup).look(markup)
    views = [
        *("ask", "ask?q=Why does the trojan teapot have a spout?", "document?id=odd.txt", "table?id=potters"),
        *("ask?q=What is the revenue by potter name?", "ask?q=What does Quarry Ltd supply?", "graph?q=Slip"),
        *(f"ask?q={markup}", "questions", f"teach?q={markup}&sql=SELECT '</textarea>{markup}'", f"table?id={markup}"),
        *(f"map?step=look:{markup}", f"map?session={markup}"),
    ]
    for view in views:
        page.visit(view)
        assert markup in page.locator("main").text_content(), view
        assert page.locator("main img, main script").count() == 0, view
    # The policy would also stop a script that did get in.
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    expect(page.locator("body > script")).to_have_count(1)
    page.faults[:] = [fault for fault in page.faults if "inline script" not in fault]


def test_every_page_fits_a_phone_and_has_a_dark_form(page):
    page.set_viewport_size({"width": 375, "height": 700})
    for view in VIEWS:
        assert page.visit(view).status == 200, view
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, view
    backgrounds = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]))
    assert backgrounds[0] < 50 < 200 < backgrounds[1]


def test_a_token_signs_in_to_its_own_pack_and_revoking_it_signs_out(page, host_console, pottery, diary, tmp_path):
    token = add_token(tokens := tmp_path / "tokens.json", "ann", (diary.name,))
    with host_console(pottery.engine, diary, tokens=tokens) as url:
        page.goto(f"{url}/{diary.name}/document?id=day.md")
        for attempt in ("wrong", token):
            page.get_by_label("Token").fill(attempt)
            click(page, "button", "Sign in")
            expect(page.locator("main")).to_contain_text("It rained" if attempt == token else "not valid")
        assert pottery.name not in page.content().replace(diary.name, "")
        assert token not in str(page.context.cookies())
        tokens.write_text('{"tokens": []}')
        assert page.reload().status == 401


def test_a_page_on_another_port_cannot_save(page, pottery):
    page.visit("teach?kind=synonym&word=takings&target=revenue")
    form = page.locator("#preview form").evaluate("form => (form.action = form.action, form.outerHTML)")
    before = (pottery.folder / "pack.json").read_bytes()
    with serving(lambda request: request.reply(form.encode(), headers={"Content-Type": "text/html"})) as other:
        page.goto(other.url)
        click(page, "button", "Save")
    expect(page.locator("body")).to_contain_text("Only the console's own pages")
    assert (pottery.folder / "pack.json").read_bytes() == before


def test_a_failed_question_is_taught_and_then_answered(page, host_console, new_pottery, sense_command, sense_home, cli):
    question, sql = "Who is our star of the wheel?", "SELECT name FROM potters WHERE id = 2"

    async def put_as_an_agent():
        arguments = ["serve", pack.name, "--log-questions"]
        server = StdioServerParameters(command=sense_command, args=arguments, env={"SENSE_HOME": str(sense_home)})
        async with Client(server) as client:
            return (await client.call_tool("ask", {"question": question})).structured_content

    with new_pottery() as pack, host_console(pack.engine) as url, ThreadPoolExecutor(1) as thread:
        assert thread.submit(anyio.run, put_as_an_agent).result()["status"] != "found"
        page.goto(f"{url}/{pack.name}/questions")
        click(page, "link", "Teach")
        page.get_by_label("SQL that answers it").fill(sql)
        click(page, "button", "Show the change")
        expect(page.locator(".diff").first.locator(".added").last).to_contain_text(sql)
        assert not (pack.folder / "gold.json").exists()
        click(page, "button", "Save")
        click(page, "button", "Build it now")
        expect(page.locator("#rebuild")).to_contain_text("The build is live", timeout=PATIENCE_MS)
        expect(page.get_by_role("link", name="Dagster run").first).to_have_attribute(
            "href", re.compile(r"http://127.0.0.1:3000/runs/[0-9a-f-]{36}")
        )
        click(page, "link", "Ask again")
        expect(page.locator("#status")).to_contain_text("Found")
        assert rows(page) == [["Bram Holt"]]
        assert json.loads((pack.folder / "gold.json").read_text()) == {
            "sets": {"gold": [{"question": question, "sql": sql}]}
        }

        cli("bench", pack.folder)
        click(page, "link", "Builds")
        expect(page.get_by_role("row", name="Live")).to_contain_text("1.000")
        expect(page.locator("#scores circle")).to_have_count(2)
        click(page, "link", "Changes")
        expect(page.locator("main")).to_contain_text(re.compile(r"star of the wheel\? Evidence recall went from 0"))
