import os
import subprocess

import pytest

UNNEEDED = {"pandas", "scipy.linalg", "onnx", "ml_dtypes", "markdown_it"}


@pytest.mark.parametrize(
    ("question", "tool", "unneeded"),
    [
        ("How should a battery be stored?", "vector_search", {"sqlglot", "kuzu"}),
        ("How many orders are there?", "nl2sql", {"numba", "onnxruntime", "kuzu"}),
        ("Who supplies the Latch Hinge?", "knowledge_graph", {"numba", "sqlglot"}),
    ],
)
def test_a_question_imports_only_what_it_needs_and_gets_the_same_answer(demo, sense_command, question, tool, unneeded):
    expected = demo.ask(question)
    assert expected.data["ran"] == [tool]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([sense_command, "ask", "demo", question], env=environment, capture_output=True, text=True)
    assert done.stdout == expected.text + "\n"
    # An import that was refused is listed too, but none of its submodules is.
    imported = {line.rpartition("|")[2].strip().rpartition(".")[0] for line in done.stderr.splitlines()}
    assert "pyarrow" in imported
    assert not imported & (UNNEEDED | unneeded)
