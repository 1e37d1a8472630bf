import base64
import io
import json
import re
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread

from sense_pipelines.defs.assets import metadata
from sense_pipelines.defs.assets.embedding_map.drawing import map_figure, map_png
from sense_pipelines.defs.assets.embedding_map.layout import MAX_POINTS, lay_out
from sense_runtime.models.embedding.base import normalize
from sense_runtime.retrieval.clusters import Cluster

pytestmark = pytest.mark.filterwarnings("error:Glyph")


def blobs(sizes, centres=None):
    """Vectors scattered around each centre in turn, and their clusters."""
    chance = np.random.default_rng(0)
    centres = normalize(np.array(chance.normal(size=(len(sizes), 32)) if centres is None else centres, np.float32))
    vectors = np.repeat(centres, sizes, axis=0) + 0.02 * chance.normal(size=(sum(sizes), centres.shape[1]))
    firsts = np.cumsum([0, *sizes]).tolist()
    clusters = [Cluster("", size, [first], centre) for size, first, centre in zip(sizes, firsts, centres, strict=False)]
    return normalize(vectors.astype(np.float32)), clusters


def captions(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_a_large_index_is_sampled_keeps_its_smallest_cluster_and_makes_a_small_image():
    vectors, clusters = blobs([*[9_000] * 6, 1, *[4_000] * 5])
    clouds = lay_out(vectors, clusters)
    assert MAX_POINTS <= sum(len(cloud.points) for cloud in clouds) <= MAX_POINTS + 12
    assert len(clouds[6].points) == 1
    image = map_png(clouds, ["borrow, lifetime, region"] * 12)
    assert len(image) < 100_000
    with matplotlib.rc_context({"text.usetex": True, "savefig.dpi": 300}):
        assert map_png(lay_out(vectors, clusters), ["borrow, lifetime, region"] * 12) == image


@pytest.mark.parametrize("count", [2, 5, 12])
def test_no_label_or_cluster_touches_another_or_leaves_the_image(count):
    labels = ["W" * 12 + ", " + ", ".join(["mmmmmm"] * 9), "x" * 300 + ", short"] * 6
    figure = map_figure(lay_out(*blobs([200] * count)), labels[:count])
    FigureCanvasAgg(figure).draw()
    boxes = [artist.get_window_extent() for artist in [*figure.axes[0].texts, *figure.axes[0].lines]]
    assert len(boxes) == 2 * count
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_clusters_that_are_alike_lie_together():
    family = np.array([0, 1, 1, 0, 0, 1])
    cells = np.array([c.cell for c in lay_out(*blobs([20] * 6, np.hstack([2 * np.eye(2)[family], np.eye(6)])))])
    assert cells[family == 0, 0].max() < cells[family == 1, 0].min()


def test_labels_are_plain_text_and_leave_out_what_the_font_cannot_write():
    labels = [r"$\nonsense{$", "東京, 大阪", "हिन्दी, печь, שלום, café", ""]
    clouds = lay_out(*blobs([5] * 4))
    expected = [r"1. $\nonsense{$", "2. (see the table)", "3. печь, café", "4. (see the table)"]
    assert captions(map_figure(clouds, labels)) == expected
    assert map_png(clouds, labels).startswith(b"\x89PNG")


@pytest.fixture
def shown_for(write_pack, run_steps):
    def shown(records):
        lines = "".join(json.dumps({"id": n, "title": t, "text": text}) + "\n" for n, (t, text) in enumerate(records))
        pack = write_pack({"r.jsonl": lines}, sources={"r": {"type": "records", "path": "r.jsonl"}} if records else {})
        work = run_steps(pack, *pack.json["sources"], "chunks", "embeddings", "index")
        return metadata.of_step(work.output("index"), work)

    return shown


def test_the_index_shows_its_map_with_a_table_of_clusters(shown_for):
    shown = shown_for([("![x](//x.test) | <b>", "kiln glaze")] * 7 + [("東京", "東京")] * 5)
    image, remark, table = shown["map"].value.split("\n\n")
    pixels = imread(io.BytesIO(base64.b64decode(re.fullmatch(r"!\[.*\]\(data:image/png;base64,(.*)\)", image)[1])))
    assert len(np.unique(pixels.reshape(-1, pixels.shape[2]), axis=0)) > 10
    assert "12 of the 12 passages" in remark
    first, second = table.splitlines()[2:]
    assert re.fullmatch(r"\| 1 \| [a-z, ]*kiln[a-z, ]* \| 7 \| (.*) \|", first)[1] == r"!\[x\](//x.test) \| \<b\>"
    assert re.fullmatch(r"\| 2 \| [東京, ]+ \| 5 \| 東京 \|", second)
    assert (shown["vectors"], shown["clusters"], shown["preview"].value) == (12, 2, table)
    assert shown["filters"].value.splitlines()[2:] == ["| source | 1 |", "| document | 12 |"]


@pytest.mark.parametrize(
    ("records", "counts"),
    [
        ([], (0, 0, 0)),
        ([("Osric Vane", "a potter")], (1, 1, 1)),
        ([("Osric Vane", "a potter"), ("Amber Kiln", "built by Osric Vane")], (1, 2, 3)),
        ([("", "the same words")] * 20, (1, 0, 0)),
    ],
)
def test_an_index_with_nothing_to_map_still_shows_its_counts(shown_for, records, counts):
    shown = shown_for(records)
    assert "map" not in shown
    assert (shown["clusters"], shown["names"], shown["links from passages to names"]) == counts
