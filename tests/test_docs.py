"""The manual is true: its examples run, and what it names exists."""

import dataclasses
import re
import shlex
import shutil
import sys
import tomllib
from importlib import import_module
from unittest.mock import patch

import pytest
import stand_ins
import typer.main
from manual import PAGES, ROOT, anchors, blocks, prose, spans
from tiny_parakeet import write_checkpoint

import sonorant
from sonorant import transcript
from sonorant.cli.app import app
from sonorant.features.names import FRONT_ENDS

COMMAND = typer.main.get_command(app)
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
SHOWN_ONLY = {"text", "toml", "json"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    stand_ins.furnish(folder / "files")
    write_checkpoint(folder / "parakeet")
    return folder


@pytest.fixture
def desk(furnished, tmp_path, monkeypatch):
    """A fresh working folder, with no network, and a pretrained recogniser that knows one word."""

    def hear(_, samples, *__):
        return [transcript.Word("Harbour.", 0.0, len(samples) / stand_ins.RATE, 0.9)]

    def refuse(*_, **__):
        raise ConnectionError("tests download nothing")

    monkeypatch.chdir(shutil.copytree(furnished / "files", tmp_path / "desk"))
    monkeypatch.setenv("SONORANT_CACHE", str(furnished / "cache"))
    monkeypatch.setattr("sonorant.pretrained.store._download", lambda _: furnished / "parakeet")
    monkeypatch.setattr("sonorant.pretrained.parakeet.Parakeet.words", hear)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)

    # A page may add a front end to the package.
    features, added = import_module("sonorant.features"), tmp_path / "desk/src/sonorant/features"
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(added)])
    with patch.dict(FRONT_ENDS):
        yield tmp_path / "desk"
    sys.path_importer_cache.pop(str(added), None)


def command_of(words):
    """The subcommand that the words name, and the rest of them."""
    command = COMMAND
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    own = {name for option in command.params for name in option.opts + option.secondary_opts}
    return own.union(["--help"], *map(options_of, getattr(command, "commands", {}).values()))


@each_page
def test_the_examples_run(page, desk, run):
    variables = stand_ins.variables() | {"FRONT_ENDS": FRONT_ENDS}
    for block in blocks(page):
        if block.language not in SHOWN_ONLY and re.search("--cluster|cluster=", block.code):
            assert block.reason, "a test may not call on the manual's hosts"
        if block.file:
            (desk / block.file).parent.mkdir(parents=True, exist_ok=True)
            (desk / block.file).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            code = compile(block.code, page.name, "exec")
            if not block.reason:
                exec(code, variables)
                failures = [getattr(value, "failures", None) for value in variables.values()]
                assert not any(failures), failures
        else:
            assert block.language in {"sh", *SHOWN_ONLY}
        for program, *words in block.commands():
            line = shlex.join([program, *words])
            if program == "pip":
                named = re.findall(r"[\w-]+", "".join(re.findall(r"\[.*?\]", line)))
                assert set(named) <= set(EXTRAS), line
            elif program != "sonorant":
                assert block.reason, f"say why this is not run: {line}"
            elif block.reason or words[0] == "serve":  # which never returns
                command, rest = command_of(words)
                command.make_context("sonorant", rest)
            else:
                status, _, messages = run(*words)
                assert status == 0, f"{line}\n{messages}"


@each_page
def test_the_commands_and_options_in_the_text_exist(page):
    text = prose(page)
    if page.stem.startswith("from-"):  # a table's first column is the other program's
        text = re.sub(r"(?m)^\|[^|]*", "", text)
    lines = (line for block in blocks(page) for line in block.code.splitlines())
    foreign = {word for line in lines if "sonorant " not in line for word in line.split()}
    for span in spans(text):
        first, *rest = span.split()
        if first == "sonorant":
            command, _ = command_of(rest)
        elif first in COMMAND.commands:
            command = COMMAND.commands[first]
        elif first.startswith("--") and page.stem != "benchmarks":  # whose scripts have their own
            command = COMMAND
        else:
            continue
        named = set(re.findall(r"(?<!\S)--[a-z][\w-]*", span))
        assert named <= options_of(command) | foreign, span


@each_page
def test_the_links_and_source_files_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for path in re.findall(r"(?:[\w-]+/)+\w+\.py\b", page.read_text("utf-8")):
        written = any(block.file == path for block in blocks(page))
        assert written or (ROOT / path).exists() or (ROOT / "src/sonorant" / path).exists(), path


def test_the_readme_links_every_page_and_the_manual_shows_every_command():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(PAGES[0])))
    assert linked == {page.name for page in PAGES[1:]}
    lines = [words for page in PAGES for block in blocks(page) for words in block.commands()]
    assert {words[1] for words in lines if words[0] == "sonorant"} >= set(COMMAND.commands)


def test_the_api_page_has_every_export_and_every_field_of_a_transcript():
    exports, _, records = prose(ROOT / "docs/api.md").partition("## Transcripts")
    names = [name for cell in re.findall(r"(?m)^\|[^|]*", exports) for name in spans(cell)]
    assert sorted(names) == sorted(sonorant.__all__)

    rows = re.findall(r"(?m)^\| `(\w+)` \|([^;\n]*)", records)
    classes = filter(dataclasses.is_dataclass, vars(transcript).values())
    fields = {c.__name__: [field.name for field in dataclasses.fields(c)] for c in classes}
    assert {name: spans(cell) for name, cell in rows} == fields
