"""Worthless models and degenerate data. Each must be caught, and for its own reason."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import manifold_jax as mj
from manifold_jax import workflow
from manifold_jax.cli import main
from manifold_jax.codes import Head
from manifold_jax.data import Dataset, Split
from manifold_jax.measure import spelled_out_by
from manifold_jax.store import restore_stage, save_stage
from tests.test_audit import failures, outcomes
from tests.test_faults import FIXTURES
from tests.toy import built_data, built_run, toy_data


def trained(data, label, folder, **options):
    mj.train(data, {label: "sphere"}, folder, **{"steps": 600, "batch_size": 64} | options)
    return mj.load_audit(folder)


def check(audit, name):
    return next(one for one in audit["results"][0]["checks"] if one["name"] == name)


def test_noise_is_not_learnt(rng, tmp_path):
    rows = {"x": rng.normal(size=(3000, 32)), "labels": rng.integers(0, 2, (3000, 1)), "label_names": ["coin"]}
    audit = trained(mj.load_data(rows), "coin", tmp_path)
    assert {"learnt", "interchange"} <= failures(audit) and "Holds: a swapped" not in audit["results"][0]["summary"]
    assert "plain model does not learn this label either" in check(audit, "learnt")["advice"]
    assert outcomes(audit)["target_auc"] == outcomes(audit)["complement_probe"] == "not applicable"


def test_a_label_that_costs_more_planted_than_plain_fails_for_its_cost():
    data = built_data()
    for split in data.splits.values():
        lost = np.arange(len(split.x)) % 10 < 2
        split.x[lost, 2] = 0.44 - split.x[lost, 2]  # the other radius
        split.x[:, 7] = split.labels[:, 0]  # which a plain model reads
    audit = mj.audit_run(edited(dense3=lambda kernel: kernel.at[7, 7].set(0)), data)
    assert {"target_auc", "interchange"} <= failures(audit) and "learnt" not in failures(audit)
    assert check(audit, "interchange")["advice"] == check(audit, "target_auc")["advice"]


def test_interchange_does_not_rest_on_a_threshold_of_zero():
    run = built_run()
    run.params["dense5"]["bias"] -= np.float32([50, 0])  # as for a rare label, no logit is ever positive
    audit = mj.audit_run(run, built_data())
    assert check(audit, "interchange")["figure"]["value"] > 0.99 and failures(audit) == {"target_accuracy"}


@pytest.mark.parametrize("jitter", [0, 1e-4])
def test_memorised_rows_are_set_aside(rng, tmp_path, jitter):
    def rows(n):
        return Split(rng.integers(0, 2, (n, 2), dtype=np.uint8), None, rng.normal(size=(n, 64)).astype(np.float32))

    train, new = rows(300), rows(100)
    copies = train.x + np.float32(jitter * rng.normal(size=train.x.shape))
    test = Split(np.vstack([train.labels, new.labels]), None, np.vstack([copies, new.x]))
    audit = trained(Dataset("copies", ("a", "b"), train, rows(50), test), "a", tmp_path, steps=3000)
    assert "learnt" in failures(audit) and "set aside 300 of 400 test rows" in audit["summary"]
    assert {row.metric: row.value for row in mj.load_metrics(tmp_path)}["target_auc"] > 0.85  # control: on all rows
    np.testing.assert_array_equal(mj.load_splits(tmp_path).test.x, test.x)


def test_no_unseen_rows_give_no_verdict():
    data = built_data()
    audit = mj.audit_run(built_run(), replace(data, test=data.train))
    assert audit["verdict"] == "too few rows" and audit["set_aside"]["seen"] == 1200


def test_repeats_of_a_few_rows_count_once():
    data = built_data()
    audit = mj.audit_run(built_run(), replace(data, test=data.test.take(np.arange(1000) % 10)))
    assert audit["verdict"] == "too few rows" and audit["set_aside"]["repeats"] == 990


def edited(**changes):
    run = built_run()
    for name, change in changes.items():
        run.params[name]["kernel"] = change(run.params[name]["kernel"][0])[None]
    return run


def test_a_dead_complement_fails_and_hides_nothing():
    audit = mj.audit_run(edited(dense3=lambda kernel: kernel.at[:, 3:].set(0)), built_data())
    assert "live_channels" in failures(audit) and outcomes(audit)["complement_probe"] == "not applicable"
    assert audit["results"][0]["claims"]["hidden"] == "fail"


def test_one_label_has_no_side_effects_to_test(data, tmp_path):
    audit = trained(data.select(["a"]), "a", tmp_path / "run")
    assert outcomes(audit)["off_target_flips"] == "not applicable"
    assert "Holds: the code hardly moves" not in audit["results"][0]["summary"]
    assert outcomes(audit)["live_channels"] == "pass"


def test_a_layer_of_few_directions_makes_no_challenge(tmp_path):
    data = built_data()
    with pytest.raises(mj.ManifoldError, match="only 8 directions"):
        mj.challenge.make(built_run().model().replace(data=data), tmp_path)


def test_a_tail_that_reads_the_complement_too_fails():
    data = built_data()
    for split in data.splits.values():
        split.x[:, 7] = split.labels[:, 0]
    run = edited(dense4=lambda kernel: kernel.at[7, 7].set(1), dense5=lambda kernel: kernel.at[7, 0].set(20))
    assert {"interchange", "steering", "complement_probe"} <= failures(mj.audit_run(run, data))


def test_a_code_that_moves_another_label_fails():
    run = edited(dense5=lambda kernel: kernel.at[:6, 1].set(-0.5))
    assert {"off_target_flips", "worst_flips"} <= failures(mj.audit_run(run, built_data()))


def test_a_ruined_label_fails():
    audit = mj.audit_run(edited(dense5=lambda kernel: kernel.at[6, 1].set(0)), built_data())
    assert failures(audit) == {"mean_auc", "worst_auc"} and "label, b," in check(audit, "worst_auc")["finding"]


def test_codes_between_the_shells_fail():
    data = built_data()
    for split in data.splits.values():
        split.x[:, 2] = np.where(split.labels[:, 0], -0.1, 0.6)
    assert "on_shape" in failures(mj.audit_run(built_run(), data))


def test_a_faint_linear_leak_fails():
    data = built_data()
    for split in data.splits.values():
        split.x[:, 7] = split.x[:, 6] + 1e-3 * split.labels[:, 0]
    assert failures(mj.audit_run(built_run(), data)) == {"complement_probe", "whitened_probe"}


def test_weights_that_are_not_finite_are_refused():
    with pytest.raises(mj.ManifoldError, match="not finite"):
        mj.audit_run(edited(dense5=lambda kernel: kernel * np.nan), built_data())


def test_every_finding_gives_its_figure_and_reference():
    audit = mj.audit_run(built_run(), built_data(agreement=0.85))
    for one in audit["results"][0]["checks"]:
        assert f"{one['figure']['value']:.3f}" in one["finding"] and f"{one['reference']:.3f}" in one["finding"]
    linear = check(audit, "linear_probe")
    assert "no more of the label than the other labels reveal" in linear["finding"] and linear["reference"] > 0.8


@pytest.mark.parametrize(
    ("made", "culprits"),
    [
        (lambda b, c, d: [1 - b, b, c, d], 1),
        (lambda b, c, d: [b ^ c, b, c, d], 1),
        (lambda b, c, d: [b & c, b & (1 - c), (1 - b) & c, (1 - b) & (1 - c), d & (1 - b)], 3),
        (lambda b, c, d: [b & c, b, d], 0),
    ],
    ids=["opposite", "exclusive or", "categories", "merely correlated"],
)
def test_labels_that_spell_out_the_target_are_found(rng, made, culprits):
    labels = np.column_stack(made(*rng.integers(0, 2, (3, 2000), dtype=np.uint8)))
    found = spelled_out_by(Split(labels), Head("a", 0))
    assert len(found) == culprits and not spelled_out_by(Split(np.delete(labels, found, axis=1)), Head("a", 0))


def test_they_are_refused_before_training_with_a_remedy_that_works(tmp_path, capsys):
    rows = toy_data(rows=(4000, 9, 9)).train
    labels = np.column_stack([rows.labels, 1 - rows.labels[:, 0]])
    np.savez(tmp_path / "rows.npz", x=rows.x, labels=labels, label_names=[*"abcd", "not a"])
    command = ["train", "--data", f"{tmp_path}/rows.npz", "--plant", "a=sphere", "--out", f"{tmp_path}/run"]
    assert main(command) == 2 and not (tmp_path / "run").exists()
    remedy = re.search(r"spell out a: not a\..* (--labels \S+)", capsys.readouterr().err)[1]
    assert main(command + shlex.split(remedy)) == 0 and "PASSED" in capsys.readouterr().out


def test_the_other_categories_of_a_planted_one_are_left_out(data, caplog):
    def categories(split):
        a, b, c, _ = split.labels.T
        return replace(split, labels=np.column_stack([a, (1 - a) & b, (1 - a) & (1 - b), c]))

    kinds = Dataset("kinds", ("kind:x", "kind:y", "kind:z", "c"), *map(categories, data.splits.values()))
    settings, _ = workflow.plan(kinds, {"kind:x": "sphere"}, [mj.recipes.STAGES["sealed"]], workflow.Options())
    assert settings.label_names == ("kind:x", "c") and "spell out kind:x: kind:y, kind:z" in caplog.text


@pytest.fixture
def copy(ladder_folder, tmp_path):
    return shutil.copytree(ladder_folder, tmp_path / "run")


@pytest.mark.parametrize("change", [{"rules": 1}, {"weights": "other"}, {"results": []}, None])
def test_a_saved_verdict_counts_only_for_these_weights_and_rules(copy, change):
    true = mj.load_audit(copy)
    stale = json.dumps(true | {"summary": "Stale."} | change if change else {})
    (copy / "audit.json").write_text(stale)
    if change and "results" not in change:
        assert mj.load_audit(copy)["verdict"] == mj.load_audit(copy)["results"][0]["verdict"] == "outdated"
    elif not change:
        with pytest.raises(mj.ManifoldError, match="manifold-jax report"):
            mj.load_audit(copy)
    assert "Stale." not in mj.write_report(copy).read_text()
    assert json.loads((copy / "audit.json").read_text()) == true
    assert [path.read_text() for path in copy.glob("audit-outdated-*.json")] == [stale]


def test_an_audit_under_older_rules_keeps_its_figures_and_gives_no_verdict():
    saved, shown = json.loads((FIXTURES / "format-1" / "audit.json").read_text()), mj.load_audit(FIXTURES / "format-1")
    assert shown["results"][0]["probes"] == saved["results"][0]["probes"]
    assert {shown["verdict"], *outcomes(shown).values()} == {"outdated"}


def test_export_prefers_a_seed_that_passed_and_names_one_that_did_not(copy, tmp_path, capsys):
    run, weights = restore_stage(copy, None)
    shutil.rmtree(copy / "stages" / "sealed")
    save_stage(copy, run.replace(params=jax.tree.map(lambda a: a.at[0].set(0), run.params)), weights)
    mj.write_report(copy)
    for seed, verdict, arguments in (1, "pass", []), (0, "fail", ["--seed", "0"]):
        assert main(["export", str(copy), "--out", f"{tmp_path}/{seed}", *arguments]) == 0
        truth = json.loads((tmp_path / str(seed) / "truth.json").read_text())
        assert (truth["seed"], truth["verdict"], truth["jax_version"]) == (seed, verdict, jax.__version__)
        assert ("NOT pass" in capsys.readouterr().err) == (verdict == "fail")
