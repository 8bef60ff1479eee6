import errno
import gzip
import json

import pytest
import safetensors.torch
import torch
import transformers as hf

import lmcore
from lmcore.training.pretrain.probes import read_snapshots
from lmcore.training.runs.folder import RunFolder, read_metrics, require_usable
from tests.support import assert_agree, scrambled, small_model

IDS = torch.tensor([[2, 9, 10, 3]])


@pytest.fixture
def saved(corpora, tmp_path):
    checkpoint = lmcore.Checkpoint(small_model("bert", vocab_size=600), corpora["bert"].tokenizer)
    checkpoint.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "t5"}, "architecture 't5'"),
        ({"hidden_act": "relu"}, "activation 'relu'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"tie_word_embeddings": False}, "tie_word_embeddings"),
        ({"hidden_size": 64}, "different models"),
        ({"hidden_size": "wide"}, "wrong kind"),
        ({"num_hidden_layers": 10**8}, "layers to 100000000"),
        ({"num_hidden_layers": 2.5}, "whole number"),
        ({"vocab_size": 10**30}, "vocab_size to"),
        ({"max_position_embeddings": 10**12}, "max_length to"),
        ({"type_vocab_size": -1}, "segments to"),
        ({"pad_token_id": 10**9}, "pad_id to"),
        ({"intermediate_size": 10**400}, "wrong kind"),
        ({"intermediate_size": float("inf")}, "wrong kind"),
        ({"intermediate_size": float("nan")}, "no number"),
        ({"layer_norm_eps": float("nan")}, "epsilon"),
        ({"num_hidden_layers": 1}, "more layers"),
        ({"num_hidden_layers": 3}, "no weights for bert.encoder.layer.2"),
    ],
)
def test_a_config_that_we_would_misread_is_refused(saved, changes, cause):
    path = saved / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))
    with pytest.raises(lmcore.InputError, match=cause):
        lmcore.load(saved)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_truncated_or_missing_file_is_named(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:200])
    with pytest.raises(lmcore.InputError, match="again"):
        lmcore.load(saved)
    (saved / name).unlink()
    with pytest.raises(lmcore.InputError, match=name):
        lmcore.load(saved)


@pytest.mark.parametrize(
    "name",
    ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors.index.json"],
)
def test_json_that_is_nested_absurdly_is_refused(saved, name, refusal):
    (saved / name).write_text('{"a": ' + "[" * 90_000 + "]" * 90_000 + "}")
    if "index" in name:
        (saved / "model.safetensors").unlink()
    assert str(saved) in refusal("fill-mask", "a [MASK]", "--model", saved)


def test_a_models_other_records_are_refused_if_nested_absurdly(saved):
    nested = b"[" * 90_000 + b"]" * 90_000 + b"\n"
    (saved / "metrics.jsonl").write_bytes(nested)
    (saved / "probes.json.gz").write_bytes(gzip.compress(nested))
    for read in (read_metrics, read_snapshots):
        with pytest.raises(lmcore.InputError, match="damaged"):
            read(saved)


def test_an_absurd_config_is_refused_where_no_weights_are_read(saved, refusal):
    path = saved / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"num_hidden_layers": 10**8}))
    assert "up to 1,000" in refusal("params", saved)
    with path.open("r+b") as file:
        file.truncate(2**27 + 1)
    assert "over 128 MiB" in refusal("params", saved)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("shards", [1, 2])
def test_a_pickle_opens_when_asked_and_runs_nothing(saved, shards):
    reference = hf.AutoModelForPreTraining.from_pretrained(saved)
    wanted, weights = reference(IDS).prediction_logits, reference.state_dict()
    files = ["pytorch_model.bin"] if shards == 1 else ["first.bin", "second.bin"]
    places = {name: files[n % shards] for n, name in enumerate(weights)}
    for file in files:
        torch.save({name: weights[name] for name in places if places[name] == file}, saved / file)
    if shards > 1:
        (saved / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    (saved / "model.safetensors").unlink()
    assert_agree(lmcore.load(saved, allow_pickle=True).model(IDS).logits, wanted)
    with pytest.raises(lmcore.InputError, match="never opened"):
        lmcore.load(saved)
    for content, cause in (({"a": Touches(saved / "ran")}, "more than tensors"), ([1], "table")):
        torch.save(content, saved / files[0])
        with pytest.raises(lmcore.InputError, match=cause):
            lmcore.load(saved, allow_pickle=True)
    assert not (saved / "ran").exists()


@pytest.mark.parametrize(
    ("family", "changes"), [("bert", {}), ("roberta", {}), ("gpt", {}), ("gpt", {"pre_norm": True})]
)
def test_a_tied_weight_is_found_under_either_name(family, changes, corpora, tmp_path):
    model = small_model(family, vocab_size=600, **changes)
    lmcore.Checkpoint(model, corpora[family].tokenizer).save(tmp_path)
    auto = hf.AutoModelForCausalLM if family == "gpt" else hf.AutoModelForMaskedLM
    reference = scrambled(auto.from_pretrained(tmp_path))
    safetensors.torch.save_model(reference, tmp_path / "kept")
    (tmp_path / "kept").replace(tmp_path / "model.safetensors")
    assert_agree(lmcore.load(tmp_path).model(IDS).logits, reference(IDS).logits)


def test_a_folder_with_only_jupyters_litter_is_empty(saved, tmp_path):
    (tmp_path / "new" / ".ipynb_checkpoints").mkdir(parents=True)
    require_usable(tmp_path / "new")
    lmcore.load(saved).save(tmp_path / "new")
    assert (tmp_path / "new" / "config.json").is_file()


def test_a_run_on_a_drive_without_locks_resumes_on_another_machine(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    folder = RunFolder(tmp_path, {"seed": 0})
    with folder.claim(), pytest.raises(lmcore.InputError, match="Another process"), folder.claim():
        pass

    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    (tmp_path / ".lock").write_text("4242\na-machine-that-is-gone\n")
    (tmp_path / "run.json").unlink()
    with folder.claim():
        assert (tmp_path / "run.json").is_file()


def test_sharded_weights_load(saved, tmp_path):
    reference = hf.AutoModelForPreTraining.from_pretrained(saved)
    reference.save_pretrained(tmp_path / "shards", max_shard_size="50KB")
    assert len(list((tmp_path / "shards").glob("*.safetensors"))) > 1
    sharded = lmcore.load_model(tmp_path / "shards")
    assert torch.equal(sharded(IDS).logits, lmcore.load_model(saved)(IDS).logits)


def test_saving_overwrites_only_when_asked(saved):
    checkpoint = lmcore.load(saved)
    with pytest.raises(lmcore.InputError, match="not empty"):
        checkpoint.save(saved)
    checkpoint.save(saved, overwrite=True, half=True)
    assert_agree(lmcore.load(saved).model(IDS).logits, checkpoint.model(IDS).logits, 1e-2)


@pytest.mark.parametrize(
    ("family", "changes"),
    [("gpt", {"gelu": "exact"}), ("gpt", {"segments": 2}), ("bert", {"embedding_norm": False})],
)
def test_a_config_that_transformers_lacks_reopens_here_only(family, changes, corpora, tmp_path):
    model = small_model(family, vocab_size=600, **changes)
    lmcore.Checkpoint(model, corpora[family].tokenizer).save(tmp_path)
    assert torch.equal(lmcore.load(tmp_path).model(IDS).logits, model(IDS).logits)
    with pytest.raises(ValueError, match="lmcore"):
        hf.AutoConfig.from_pretrained(tmp_path)
