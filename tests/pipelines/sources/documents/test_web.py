import pytest

CONTENT = "<h1>Pump<a class=headerlink href=#pump>¶</a></h1><p>Prime it\nwith <b>wa</b>ter."
FRAME = """<!doctype html><title>Pump - Acme</title><style>p {{color: red}}</style>
<header><h1><a href=/>Acme</a></h1> Since 1931</header><nav><a href=a.html>Home</a></nav>
<div class="left-sidebar"><a href=b.html>Products</a> | <a href=c.html>Jobs</a></div>
<div id=cookie-banner>We use cookies.</div>{}<script>track()</script><p hidden>Gone</p><!-- note -->
<footer>All rights reserved</footer>"""


@pytest.mark.parametrize("wrapper", ["<main>{}</main>", "<div role=main>{}</div>", "<div class=has-sidebar>{}</div>"])
def test_a_page_is_read_without_its_menus(chunk, wrapper):
    built = chunk({"a.html": FRAME.format(wrapper.format(CONTENT))})
    assert (built.documents[0]["title"], built.documents[0]["text"]) == ("Pump", "# Pump\n\nPrime it with water.")
    assert built.report.remarks() == []


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<div class=menu>Soup, 4 euros. <a href=#x>More</a></div>", "Soup, 4 euros. More"),
        ("<article><header>By Ada</header><aside>Mind the step.</aside></article>", "By Ada\n\nMind the step."),
        ("<h2><a class=header href=#care>Care</a></h2>", "## Care"),
        ("<form><p>All of it.</p></form>", "All of it."),
        ("<ol start=3><li><p>Stop<ul><li>now</ul><li>Drain</ol>then", "3. Stop\n  - now\n4. Drain\n\nthen"),
        ("<pre>if a:\n  # b &lt; c</pre>after", "```\nif a:\n  # b < c\n```\n\nafter"),
        ("<p>10<sup>3</sup>&nbsp;l of oil<br>&lt;script&gt; is text", "10^3 l of oil\n\\<script> is text"),
        ("<table><tr><td><h2>Care</h2>Oil it.<td>Side</table>", "## Care\n\nOil it.\n\nSide"),
        ("<table>Loose<tr><td>a<td>b<tr><td>c<td>d</table>", "Loose\n\na\n\nb\n\nc\n\nd"),
        ("<nav>Home</nav>Page\x0cbreak", "Page break"),
        ("<font>" * 1_500 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:12],
)
def test_content_is_kept_with_its_structure(convert, page, text):
    assert convert("a.html", page).text == text


def test_a_table_keeps_its_columns_through_spans(convert):
    page = """<table><caption>Stock</caption><tr><th>Shed<th>Part<th>Qty
        <tr><td rowspan=2>North<td>Seal<br>ring<td>3 <tr><td>a|b<td> <tr><td colspan=2>All<td>3</table>"""
    assert convert("a.html", page).text == (
        "Stock\n\n| Shed | Part | Qty |\n|---|---|---|\n| North | Seal ring | 3 |\n| North | a\\|b |  |\n| All |  | 3 |"
    )


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("iso-8859-2", "iso-8859-2"), ("iso-8859-2", "utf-8"), ("utf-8", "utf-16"), ("nonsense", "utf-8-sig")],
)
def test_the_declared_encoding_counts_only_where_the_bytes_are_not_unicode(convert, declared, encoding):
    page = f'<?xml version="1.0" encoding="{declared}"?><meta charset="{declared}"><p>Łąka'
    assert convert("a.html", page.encode(encoding)).text == "Łąka"


def test_links_in_the_content_join_pages(chunk):
    files = {
        "a.html": "<nav><a href=c.html>C</a></nav><p>See <a href='sub/'>B</a>",
        "c.html": "C",
        "sub/index.html": "B",
    }
    assert chunk(files).links == [{"origin": 0, "target": 2}]


@pytest.mark.parametrize(
    ("page", "why"),
    [(" ", "no text"), ("<div id=app></div><script>run()</script>", "no text"), ("A" + "<b>" * 3_000 + "B", "nested")],
    ids=["blank", "scripted", "deep"],
)
def test_a_page_that_cannot_be_read_is_skipped_with_the_cause(reason, page, why):
    assert why in reason("a.html", page)
