import copy
import json
import pickle
import sys
import types

import numpy as np
import pytest
from safetensors.numpy import save_file

import glueball as gb
from glueball import autograd, models, nn
from pytorch import zoo
from pytorch.zoo import IDS, IMAGES, MASK, TYPES

SIZES = {"units": 8, "heads": 2, "layers": 2, "max_positions": 16}
SMALL = {
    "resnet": lambda: models.ResNet(26, classes=3, width=2, small_stem=True),
    "mobilenet": lambda: models.MobileNetV2(0.1, classes=3),
    "bert": lambda: models.BERT(11, classes=3, **SIZES),
    "gpt2": lambda: models.GPT2(11, **SIZES),
}


def weights_of(case):
    return zoo.weights_of(zoo.read()[case]["shapes"])


def write(folder, case, weights=None, **settings):
    (folder / "config.json").write_text(json.dumps(zoo.read()[case]["config"] | settings))
    save_file(weights or weights_of(case), folder / "model.safetensors")
    return folder


def assert_as_recorded(model, case):
    result = model(*zoo.inputs_of(case))
    outputs = result if isinstance(result, tuple) else [result]
    for output, expected in zip(outputs, zoo.read()[case]["outputs"], strict=True):
        np.testing.assert_allclose(output.numpy(), expected, atol=1e-5 * np.abs(expected).max())


@pytest.fixture
def gpt2(tmp_path):
    return models.load_pretrained(write(tmp_path, "gpt2_untied"))


@pytest.mark.parametrize("case", [*zoo.TRANSFORMERS, *zoo.TIMM])
def test_a_folder_gives_what_its_own_library_does(tmp_path, case):
    model = models.load_pretrained(write(tmp_path, case))
    assert_as_recorded(model, case)
    assert_as_recorded(pickle.loads(pickle.dumps(model)), case)


def test_torchvisions_weights_need_no_config(tmp_path):
    save_file(weights_of("mobilenet"), tmp_path / "weights.safetensors")
    model = models.MobileNetV2(0.35, classes=3)
    models.load_weights(model, tmp_path / "weights.safetensors")
    assert_as_recorded(model, "mobilenet")


# The counts are those that torchvision gives.
@pytest.mark.parametrize(
    ("depth", "expected"),
    [(18, 11689512), (34, 21797672), (50, 25557032), (101, 44549160), (152, 60192808)],
)
def test_each_depth_has_its_number_of_weights(depth, expected):
    model = nn.Block._without_initializers(lambda: models.ResNet(depth))
    shapes = [p.shape for name, p in model.collect_params().items() if "running" not in name]
    assert sum(map(np.prod, shapes)) == expected


def test_a_small_stem_keeps_the_resolution():
    model = models.ResNet(width=2, small_stem=True, classes=None)
    assert model.pool(model.stem(IMAGES)).shape == (2, 2, 33, 36)
    assert model(IMAGES).shape == (2, 16)


def test_old_names_and_buffers_load(tmp_path):
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for name, value in weights_of("bert_masked").items()
    }
    weights["bert.embeddings.position_ids"] = np.arange(16)[None]
    model = models.load_pretrained(write(tmp_path, "bert_masked", weights))
    assert_as_recorded(model, "bert_masked")
    weights = {name.removeprefix("transformer."): w for name, w in weights_of("gpt2").items()}
    weights |= {"h.0.attn.bias": np.tri(16), "lm_head.weight": weights["wte.weight"]}
    assert_as_recorded(models.load_pretrained(write(tmp_path, "gpt2", weights)), "gpt2")


def test_shards_of_another_dtype_load_from_their_folder_only(tmp_path):
    (write(tmp_path, "gpt2") / "model.safetensors").unlink()
    weights = weights_of("gpt2")
    places = {name: f"{i % 2}.safetensors" for i, name in enumerate(weights)}
    for shard in set(places.values()):
        part = {name: w.astype("float64") for name, w in weights.items() if places[name] == shard}
        save_file(part, tmp_path / shard)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": places}))
    assert_as_recorded(models.load_pretrained(tmp_path), "gpt2")
    index.write_text(json.dumps({"weight_map": {"wte.weight": "../0.safetensors"}}))
    with pytest.raises(ValueError, match="not a file of this folder"):
        models.load_pretrained(tmp_path)


def test_a_config_may_be_saved_as_on_windows(tmp_path):
    config = write(tmp_path, "bert") / "config.json"
    config.write_text(config.read_text().replace(",", ",\n"), "utf-8-sig", newline="\r\n")
    assert_as_recorded(models.load_pretrained(tmp_path), "bert")


@pytest.mark.parametrize(
    ("case", "key", "value"),
    [
        ("bert", "model_type", "roberta"),
        ("bert", "architectures", ["BertForQuestionAnswering"]),
        ("bert", "position_embedding_type", "relative_key"),
        ("bert", "is_decoder", True),
        ("bert", "hidden_act", "quick_gelu"),
        ("bert", "attention_probs_dropout_prob", 0.3),
        ("bert", "num_hidden_layers", 10**9),
        ("bert", "hidden_size", "8"),
        ("bert", "pruned_heads", {"0": [1]}),
        ("bert_tokens", "classifier_dropout", 0.5),
        ("gpt2", "scale_attn_weights", False),
        ("gpt2", "scale_attn_by_inverse_layer_idx", True),
        ("gpt2", "add_cross_attention", True),
        ("gpt2", "quantization_config", {"bits": 4}),
        ("resnet_basic", "downsample_in_first_stage", True),
        ("resnet_basic", "hidden_act", "silu"),
        ("resnet_basic", "depths", [1, 1]),
        ("resnet_bottleneck", "downsample_in_bottleneck", True),
        ("mobilenet_timm", "architecture", "resnet50d"),
        ("mobilenet_timm", "global_pool", "max"),
        ("mobilenet_timm", "model_args", {"act_layer": "gelu"}),
    ],
)
def test_an_unsupported_setting_is_refused_by_name(tmp_path, case, key, value):
    with pytest.raises(ValueError, match=f"config.json: {key} is "):
        models.load_pretrained(write(tmp_path, case, **{key: value}))


def test_a_size_that_the_weights_lack_is_not_allocated(tmp_path):
    with pytest.raises(ValueError, match="nothing was loaded"):
        models.load_pretrained(write(tmp_path, "gpt2", vocab_size=2**30, n_embd=2**16))


@pytest.mark.parametrize("name", ["transformer.ln_f.bias", "transformer.h.1.attn.c_attn.weight"])
@pytest.mark.parametrize("value", [None, np.zeros((), "float32"), np.zeros((8, 9), "float32")])
def test_a_failed_load_changes_nothing(tmp_path, name, value):
    weights = {key: w for key, w in (weights_of("gpt2") | {name: value}).items() if w is not None}
    model = SMALL["gpt2"]()
    before = model(IDS).tolist()
    with pytest.raises(gb.Error, match="nothing was loaded"):
        models.load_weights(model, write(tmp_path, "gpt2", weights) / "model.safetensors")
    assert model(IDS).tolist() == before


@pytest.mark.parametrize("case", SMALL)
def test_training_lowers_the_loss_with_the_same_bits_hybridized(case):
    gb.random.seed(0)
    model, inputs = SMALL[case](), zoo.inputs_of(case)
    labels = IDS if case == "gpt2" else np.array([0, 2])

    def train(net):
        gb.random.seed(1)
        trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=0.01))
        losses = []
        for _ in range(5):
            with autograd.record():
                loss = gb.loss.SoftmaxCrossEntropy()(net(*inputs), labels).sum()
            loss.backward()
            trainer.step(batch_size=2)
            losses.append(loss.item())
        return losses

    hybridized = copy.deepcopy(model)
    hybridized.hybridize()
    losses = train(model)
    assert losses[-1] < losses[0]
    assert train(hybridized) == losses


@pytest.mark.parametrize("case", SMALL)
def test_a_new_head_is_used_copied_and_exported_at_any_size(tmp_path, case):
    model, inputs = SMALL[case](), zoo.inputs_of(case)
    model.head = nn.Dense(7)
    expected = model(*inputs)
    assert expected.shape[-1] == 7
    assert pickle.loads(pickle.dumps(model))(*inputs).tolist() == expected.tolist()
    if inputs[0] is IMAGES:
        example, dynamic = [IMAGES[:1, :, :9]], {"x": {0: "batch", 2: "height"}}
    else:
        example = [x[:1, :1] for x in inputs]
        names = ["ids", "mask", "types"][: len(inputs)]
        dynamic = {name: {0: "batch", 1: "steps"} for name in names}
    model.export(tmp_path / "model.glueball", *example, dynamic=dynamic)
    imported = nn.SymbolBlock.imports(tmp_path / "model.glueball")
    assert imported(*inputs).tolist() == expected.tolist()


def test_a_bert_takes_a_head_and_gives_it_up():
    bare = models.BERT(11, pooler=False, **SIZES)
    assert bare(IDS).tolist() == bare(IDS, types=0 * TYPES).tolist()
    bare.head = nn.Dense(4)
    assert copy.deepcopy(bare)(IDS).shape == (2, 5, 4)
    model = SMALL["bert"]()
    del model.head
    assert [y.shape for y in copy.deepcopy(model)(IDS)] == [(2, 5, 8), (2, 8)]


def test_a_tied_head_stays_tied_in_a_copy():
    model = pickle.loads(pickle.dumps(SMALL["gpt2"]()))
    assert model.head.weight == model.tokens.weight


@pytest.mark.parametrize("exported", [False, True])
def test_steps_through_the_cache_give_the_logits_of_the_whole(gpt2, tmp_path, exported):
    step = gpt2
    if exported:
        dynamic = {"ids": {0: "batch", 1: "steps"}, "cache": {0: "batch", 2: "past"}}
        gpt2.export(tmp_path / "step.glueball", IDS[:1, :1], gpt2.begin_cache(1), dynamic=dynamic)
        step = nn.SymbolBlock.imports(tmp_path / "step.glueball")
    cache, pieces = gpt2.begin_cache(2), []
    for ids in np.split(IDS, [2, 3], axis=1):
        logits, cache = step(ids, cache)
        pieces.append(logits.numpy())
    (expected,) = zoo.read()["gpt2_untied"]["outputs"]
    np.testing.assert_allclose(np.concatenate(pieces, axis=1), expected, atol=1e-5)
    # One position is left after these, and it must not serve for two steps.
    _, cache = step(np.tile(IDS, 2), cache)
    with pytest.raises(ValueError, match=r"max_positions is 16|reshape"):
        step(IDS[:, :2], cache)


@pytest.mark.parametrize("use_cache", [True, False])
def test_generate_takes_the_likeliest_tokens_whatever_the_padding(gpt2, use_cache):
    rows = [[3, 1, 4], [9]]
    for row in rows:
        for _ in range(6):
            row.append(gpt2(np.array([row]))[0, -1].argmax().item())
    prompt, mask = np.array([[3, 1, 4], [0, 0, 9]]), np.array([[1, 1, 1], [0, 0, 1]])
    with autograd.record():
        text = gpt2.generate(prompt, 6, mask=mask, use_cache=use_cache)
    assert text.tolist() == [rows[0], [0, 0, *rows[1]]]
    end = rows[0][3]
    assert gpt2.generate(prompt[:1], 6, end_token=end).tolist() == [rows[0][:4]]
    assert set(gpt2.generate(prompt, 6, mask=mask, end_token=end).tolist()[0][3:]) == {end}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.ResNet(20), "no depth 20; choose from 18"),
        (lambda: models.ResNet(classes=0), "classes must be from 1"),
        (lambda: models.MobileNetV2(float("nan")), "multiplier must be above 0"),
        (lambda: models.load_pretrained("absent"), "absent/config.json"),
        (lambda: SMALL["bert"]()(IDS[0]), r"ids must be \(batch, steps\)"),
        (lambda: SMALL["bert"]()(IDS, MASK, TYPES[:1]), "types must have the shape of ids"),
        (lambda: SMALL["bert"]()(np.tile(IDS, 4)), "20 steps, but max_positions is 16"),
        (lambda: SMALL["gpt2"]()(IDS, MASK), "'cache' must have an item for each of 2"),
        (lambda: SMALL["gpt2"]()(IDS, mask=MASK[:, :2]), "mask must be"),
        (lambda: SMALL["gpt2"]().generate(IDS, 13), "cannot add 13 tokens to a prompt of 5"),
        (lambda: SMALL["gpt2"]().generate(IDS, 1, mask=MASK), "pad prompts on the left"),
        (lambda: SMALL["gpt2"]().generate(IDS[:, :0], 1), "the prompt is empty"),
        (lambda: setattr(SMALL["gpt2"](), "body", nn.Dense(1)), "cannot be taken out"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(gb.Error, match=message):
        call()


def test_download_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"pip install 'glueball\[hub\]'"):
        models.download("some/model")
    hub = types.SimpleNamespace(snapshot_download=lambda name, revision, **_: f"{name}/{revision}")
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    assert models.download("some/model", revision="v1").parts == ("some", "model", "v1")
