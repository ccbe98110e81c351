"""The installed wheel, against simulated services on loopback. Run it outside the checkout."""

import datetime
import json
import os
import subprocess
import sys
from pathlib import Path

import foreseal
import numpy
import pandas
import polars
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAM = Path(sys.executable).with_name("foreseal")
POLICY = "practice/policy.toml"
FRIDAY = datetime.datetime(2026, 1, 9, 14, tzinfo=datetime.timezone.utc)


@pytest.fixture
def start():
    """Starts a server, and gives its URL."""
    servers = []

    def start_one(line):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        servers.append(subprocess.Popen([PROGRAM, *line.split(), "--json"], **pipes))
        url = json.loads(servers[-1].stdout.readline())["url"]
        # The services say what to export once their files are written.
        if "--services" in line:
            servers[-1].stderr.readline()
        return url

    yield start_one
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture(autouse=True)
def services(start, tmp_path, monkeypatch):
    assert REPOSITORY not in Path(foreseal.__file__).parents
    monkeypatch.chdir(tmp_path)
    url = start("rehearse practice --services 127.0.0.1:0")
    monkeypatch.setenv("FORESEAL_CONFIG", "practice/foreseal.toml")
    monkeypatch.setenv("FORESEAL_CLOCK", "practice/clock")
    return url


def set_clock(time):
    Path("next").write_text(time)
    os.replace("next", "practice/clock")


def test_a_bot_of_fifteen_lines_plays_a_round(services, start, monkeypatch):
    monkeypatch.setenv("FORESEAL_KEY", "log.key")
    Path("season.toml").write_text("id = 's'\n" + Path("practice/drand.toml").read_text())
    Path("sources.toml").write_text(
        f"[[source]]\nid = 'a'\nurl = '{services}/source/approval-1'\n"
        "extract = { format = 'csv', period = 'date', value = 'value' }"
    )
    Path("questions.toml").write_text(
        "[[question]]\nid = 'q'\ntext = 'How high?'\nsource = 'a'\nperiod = 2026-01-09\n"
        "lock = 2026-01-07T14:00:00Z\nrelease = 2026-01-09T14:00:00Z"
    )
    foreseal.run("init", "arena", origin="example.org/arena")
    foreseal.run("season start", "arena", "season.toml")
    foreseal.run("capture", "arena", sources="sources.toml")
    foreseal.run("season ask", "arena", "questions.toml")
    key = foreseal.run("keygen", "ada.key")["public_key"]
    foreseal.run("season register", "arena", "ada", public_key=key)
    url = start("serve arena --listen 127.0.0.1:0 --tick-every 0")

    bot = (REPOSITORY / "examples/bot.py").read_text()
    assert len(bot.splitlines()) <= 15
    Path("bot.py").write_text(bot)
    assert subprocess.check_output([sys.executable, "bot.py", url, "ada.key"]) == b"1 accepted\n"
    with pytest.raises(foreseal.Error, match="q: sd must be above 0"):
        foreseal.seal(url, "ada.key", {"q": {"mean": 1, "sd": -1}})
    late = foreseal.seal(url, "ada.key", {"q": {"mean": 1, "sd": 1}}, output=Path("late.json"))
    for time in ["07T14:01", "07T20:00", "08T14:01", "09T14:05"]:
        set_clock(f"2026-01-{time}Z")
        foreseal.run("tick", "arena")
    with pytest.raises(foreseal.Error, match="q: .*lock") as refusal:
        foreseal.submit(url, late["file"])
    assert refusal.value.status == 3

    assert foreseal.verify(url, policy=POLICY, receipt="sealed.json.receipts")
    assert foreseal.prove(url, "all.json", entrant="ada", policy=POLICY)["check"]
    assert foreseal.check("all.json", policy=POLICY)["listed"]["proven"] == ["q"]
    board = pandas.DataFrame(foreseal.board(url, policy=POLICY)).set_index("entrant")
    assert board.loc["ada", "answered"] == 1


def test_a_personal_record_takes_what_python_has():
    question = "--rain on “Friday”?"
    foreseal.solo.seal(question, numpy.float32(0.75), FRIDAY, notes="-wet")
    foreseal.solo.seal("level", {"quantiles": {0.1: -1, 0.9: numpy.int64(1)}}, FRIDAY)
    foreseal.solo.seal("order", numpy.array(["a", "b"]), FRIDAY)
    foreseal.solo.seal("day", datetime.date(2026, 3, 1), FRIDAY)
    assert not foreseal.solo.record(policy=POLICY)
    assert foreseal.solo.resolve(question, False)["items"][0]["loss"] == 0.5625
    foreseal.solo.resolve("level", 0)
    foreseal.solo.resolve("order", ("a", "b"))
    foreseal.solo.resolve("day", datetime.date(2026, 3, 4))
    assert foreseal.solo.upgrade()["waiting"]
    assert foreseal.solo.record(policy=POLICY)
    rows = foreseal.scores("my-ledger", details=True, policy=POLICY)
    assert polars.DataFrame(rows)["loss"].max() == pandas.DataFrame(rows)["loss"].max() == 3
    assert foreseal.analyze("calibration", "my-ledger", policy=POLICY)[0]["observed"] == 0


def test_an_error_carries_the_message_and_a_doubt_warns():
    for answer, release, message in [
        (7, None, "^--answer: 7 is not a probability"),
        (float("nan"), None, "cannot be sent as JSON"),
        (object(), None, "is no answer"),
        (0.5, FRIDAY.replace(tzinfo=None), "a time with a zone"),
    ]:
        with pytest.raises(foreseal.Error, match=message):
            foreseal.solo.seal("q", answer, release)
    with pytest.raises(foreseal.Error, match="absent.json"):
        foreseal.check("absent.json")
    with pytest.warns(foreseal.Note, match="incomplete"):
        assert foreseal.board(REPOSITORY / "ledger")


def test_run_takes_a_subcommand_and_words_that_look_like_flags():
    Path("-a.txt").write_text("one")
    foreseal.run("ots", "stamp", "-a.txt")
    assert foreseal.run("ots verify", "-a.txt.tsr", policy=POLICY)["verdict"] == "verified"
    Path("-a.txt").write_text("two")
    with pytest.raises(foreseal.Error, match="other bytes"):
        foreseal.run("ots", "verify", "-a.txt.tsr", policy=POLICY)
    assert foreseal.run("show", REPOSITORY / "ledger", 0)


def test_evidence_of_misconduct_is_not_true():
    report = foreseal.check(REPOSITORY / "tests/format-v1/kept/conflict.json")
    assert report["verdict"] == "verified"
    assert not report
