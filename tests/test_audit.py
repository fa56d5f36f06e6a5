import json
from dataclasses import replace

import joblib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import manifold_jax as mj
from manifold_jax.cli import main
from manifold_jax.measure import probing
from manifold_jax.measure.intervals import Bootstrap, estimate
from tests.toy import built_data, built_run


def outcomes(audit):
    return {check["name"]: check["verdict"] for check in audit["results"][0]["checks"]}


def failures(audit):
    return {name for name, verdict in outcomes(audit).items() if verdict == "fail"}


def audited(**flaws):
    data = built_data(**flaws)
    return mj.audit_run(built_run(), data)


def test_a_clean_hand_built_model_passes():
    audit = audited()
    (result,) = audit["results"]
    assert audit["verdict"] == "pass" and "PASSED" in audit["summary"]
    use = {name: found["value"] for name, found in result["use"].items()}
    assert use.pop("resample_ablation") == pytest.approx(0.5, abs=0.06)
    assert use == pytest.approx(
        {"interchange": 1, "off_target_flips": 0, "same_class_swap": 1, "random_channels": 0, "complement_swap": 0}
    )
    assert result["flips"] == pytest.approx({"a": 1, "b": 0})
    assert len(result["probes"]) == 14 and not result["reverse_leak"]["b"]["readable"]


@pytest.mark.parametrize("copy_in", [("train", "test"), ("test",)])
def test_a_nonlinear_copy_in_the_complement_fails(copy_in):
    audit = audited(copy_in=copy_in)
    assert failures(audit) == {"complement_probe"} and outcomes(audit)["linear_probe"] == "pass"
    assert "FAILED" in audit["summary"] and "Try: " in audit["results"][0]["summary"]


def test_a_collapsed_code_fails():
    assert "surface_coverage" in failures(audited(spread=0.02))


def test_a_decorative_shape_fails(ladder_folder, data):
    audit = mj.audit_run(mj.load(ladder_folder, "class_ot").only(0), data)
    assert {"complement_probe", "interchange"} <= failures(audit)
    assert audit["results"][0]["health"]["radius_mae"] < 0.1  # the shape is there


def test_what_the_other_labels_give_away_is_not_a_leak():
    (result,) = (audit := audited(agreement=0.85))["results"]
    assert audit["verdict"] == "pass"
    assert result["floor"]["value"] == pytest.approx(0.85, abs=0.04) and result["checks"][0]["figure"]["value"] > 0.8


def test_a_high_floor_still_leaves_a_bar_that_a_copy_misses():
    assert audited(agreement=0.92)["verdict"] == "pass"
    data = built_data(agreement=0.92)
    for split in data.splits.values():
        split.x[:, 5] = split.labels[:, 0]
    assert "complement_probe" in failures(mj.audit_run(built_run(), data))


def test_a_label_that_the_others_spell_out_is_not_hidden():
    audit = audited(agreement=0.0)  # two categories of one column
    assert {"complement_probe", "linear_probe"} <= failures(audit) and "--labels" in audit["results"][0]["summary"]


def test_labels_are_matched_by_name():
    data = built_data()
    run = built_run()
    assert mj.evaluate(run, data.select(["b", "a"])) == mj.evaluate(run, data)
    assert mj.audit_run(run, data.select(["b", "a"]))["verdict"] == "pass"
    with pytest.raises(mj.ManifoldError, match="no label 'b'"):
        mj.audit_run(run, data.select(["a"]))


def test_the_metrics_and_the_audit_share_their_probe_and_their_swap(ladder_folder):
    metrics = {
        row.metric: row.value for row in mj.load_metrics(ladder_folder) if (row.stage, row.seed) == ("sealed", 0)
    }
    shared = [check for check in mj.load_audit(ladder_folder)["results"][0]["checks"] if check["name"] in metrics]
    assert {"linear_probe", "interchange", "off_target_flips"} < {check["name"] for check in shared}
    for check in shared:
        if check["name"] not in ("mean_auc", "live_channels"):  # the audit's leave out the planted label and the codes
            assert check["figure"]["value"] == pytest.approx(metrics[check["name"]], abs=1e-5)


def test_another_label_in_the_code_is_reported():
    assert audited(position_tells_b=True)["results"][0]["reverse_leak"]["b"]["readable"]


def test_few_rows_are_not_a_pass():
    data = built_data()
    audit = mj.audit_run(built_run(), replace(data, test=data.test.take(np.arange(14))))
    assert audit["verdict"] == "too few rows" and "Add held-out rows" in audit["results"][0]["summary"]


def test_bootstrap_auc_matches_scikit_learn_and_its_interval_covers_the_truth(rng):
    y = np.arange(300) % 3 // 2
    bootstrap, tied = Bootstrap(y), (y + rng.normal(size=300)).round()
    for draw in 0, 7:
        expected = roc_auc_score(y, tied, sample_weight=bootstrap.weights[:, draw])
        assert bootstrap.auc(y, tied)[draw] == pytest.approx(expected)
    found = [estimate(bootstrap.auc(y, y + rng.normal(size=300))) for _ in range(200)]
    assert 0.88 < np.mean([one["low"] < 0.7602 < one["high"] for one in found]) < 0.99  # the normal CDF of 1/sqrt(2)


def test_the_command_exits_by_its_verdict(ladder_folder, capsys):
    assert main(["audit", str(ladder_folder), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == mj.load_audit(ladder_folder)
    assert main(["audit", str(ladder_folder), "--stage", "bottleneck"]) == 1
    assert "FAILED for 2 of 2 seeds" in capsys.readouterr().out
    assert main(["audit", str(ladder_folder), "--stage", "base"]) == 2


def test_probes_in_other_processes_give_the_same_audit(ladder_folder, monkeypatch):
    monkeypatch.setattr(probing, "WORTH", 1)
    monkeypatch.setattr(joblib, "cpu_count", lambda **_: 2)
    first, second = mj.audit_run(ladder_folder)["results"]
    assert [first, second] == mj.load_audit(ladder_folder)["results"] and first["probes"] != second["probes"]
