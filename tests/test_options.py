import logging
import pydoc
import typing

import pytest

import strokewise
from strokewise.options import FitOptions, FunctionOptions


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (strokewise.fit, FitOptions),
        (strokewise.Engine.fit, FitOptions),
        (strokewise.Engine.fit_many, FitOptions),
        (strokewise.Engine.fit_functions, FunctionOptions),
    ],
)
def test_help_explains_every_option(function, options):
    lines = pydoc.render_doc(function, renderer=pydoc.plaintext).splitlines()
    explained = dict(line.strip().partition(": ")[::2] for line in lines)
    for name in typing.get_type_hints(options):
        assert len(explained[name].partition("Default:")[0].split()) >= 5, name


def test_the_device_the_settings_and_the_stages_are_logged(photo, caplog):
    with caplog.at_level(logging.DEBUG, "strokewise"):
        strokewise.fit(photo, count=7, sparsity=0.5)
    assert "device cpu" in caplog.text and "count=7" in caplog.text
    assert "stages: place_commands, extract, refit_paints" in caplog.text
