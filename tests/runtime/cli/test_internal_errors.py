from click.testing import CliRunner

from sense_runtime.cli import main


def test_an_internal_error_keeps_its_traceback_and_says_whose_it_is(monkeypatch):
    monkeypatch.setattr("sense_runtime.engine.open_pack", lambda pack: pack.no_such_method())
    error = CliRunner().invoke(main, ["ask", "shop", "Why?"]).exception
    assert isinstance(error, AttributeError) and "internal error of Sense" in error.__notes__[0]
