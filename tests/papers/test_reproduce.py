import json

from support import refusal, run_ok, snapshot

from fanin.papers.results import Comparison, within


def test_the_figures_are_near_the_papers_and_do_not_depend_on_threads(tmp_path):
    names = ["table-6.3", "figure-8.2", "dissipation"]
    said = run_ok("reproduce", *names, "-o", tmp_path / "a").stdout
    run_ok("reproduce", *names, "--jobs", 1, "-o", tmp_path / "b")
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
    rows = json.loads((tmp_path / "a/table-6.3.json").read_text())["rows"]
    assert all(0 < abs(row["measured"] / row["paper"] - 1) < 0.15 for row in rows[:3])
    assert "HOLDS: collection units stop that" in said and "FAILS: their gain" in said


def test_a_claim_fails_on_a_far_or_missing_figure():
    assert within([Comparison("", 10, 11), Comparison("", None, 99)], 0.15)
    assert not within([Comparison("", 10, 12)], 0.15) and not within(
        [Comparison("", 10, None)], 0.15
    )


def test_placement_runs_on_a_users_table(plants_csv, tmp_path):
    assert (
        "plants.csv"
        in run_ok("reproduce", "placement", "--data", plants_csv, "-o", tmp_path).stdout
    )


def test_an_unknown_experiment_is_named(tmp_path):
    assert "'table-6.1'" in refusal("reproduce", "table-9", "-o", tmp_path)
