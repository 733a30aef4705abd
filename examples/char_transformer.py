"""Trains a character-level transformer on text files, and then writes in their style."""

import argparse
import math
import sys
from collections import Counter
from pathlib import Path

import glueball as gb
from glueball import autograd, nn

DOCS = Path(__file__).resolve().parent.parent / "docs"


class CharTransformer(nn.Block):
    """Gives, at each position, the logits of the next character."""

    def __init__(self, vocabulary: int, context: int, units: int, layers: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(vocabulary, units)
        self.positions = nn.Embedding(context, units)
        self.body = nn.TransformerEncoder(
            units,
            heads=4,
            layers=layers,
            activation="gelu",
            norm_first=True,
            causal=True,
            weight_init=gb.init.Normal(0.02),
        )
        self.head = nn.Dense(vocabulary, use_bias=False)
        self.head.weight = self.characters.weight  # One matrix reads and writes characters.

    def forward(self, ids: gb.Tensor) -> gb.Tensor:
        x = self.characters(ids) + self.positions(gb.arange(ids.shape[1]))
        logits: gb.Tensor = self.head(self.body(x))
        return logits


def train(model: CharTransformer, ids: gb.Tensor, options: argparse.Namespace) -> None:
    trainer = gb.Trainer(model.collect_params(), gb.optim.Adam())
    cross_entropy = gb.loss.SoftmaxCrossEntropy()

    @gb.hybridize
    def step(windows: gb.Tensor) -> gb.Tensor:
        with autograd.record():
            loss = gb.mean(cross_entropy(model(windows[:, :-1]), windows[:, 1:]))
        loss.backward()
        trainer.step(batch_size=1)
        return loss

    offsets = gb.arange(options.context + 1)
    losses = []
    for done in range(1, options.steps + 1):
        # A short warm-up, and then a straight line down.
        share = min(done / 100, 1) * (1 - (done - 1) / options.steps)
        trainer.learning_rate = share * options.learning_rate
        starts = gb.random.integers((options.batch_size, 1), 0, len(ids) - options.context)
        losses.append(step(ids[starts + offsets]).item())
        if done % 100 == 0 or done == options.steps:
            print(f"step {done}: {sum(losses) / len(losses):.3f} nats a character")
            losses.clear()


def sample(model: CharTransformer, start: list[int], options: argparse.Namespace) -> list[int]:
    ids = list(start)
    for _ in range(options.length):
        logits = model(gb.asarray([ids[-options.context :]]))[0, -1]
        ids.append(int(gb.random.categorical(logits / options.temperature)))
    return ids


def read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SystemExit(f"{path}: not UTF-8 on line {line}; save it as UTF-8") from None
    if "\0" in text:
        raise SystemExit(f"{path}: it has NUL bytes, as UTF-16 does; save it as UTF-8")
    if not text.strip():
        raise SystemExit(f"{path}: the file has no text")
    return text


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="UTF-8; by default Glueball's docs")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--context", type=int, default=32, help="characters that the model sees")
    parser.add_argument("--units", type=int, default=96, help="a multiple of the 4 heads")
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--length", type=int, default=500, help="characters to write")
    parser.add_argument("--temperature", type=float, default=0.7)
    options = parser.parse_args()
    for name, value in vars(options).items():
        if name != "files" and not value > 0:
            parser.error(f"--{name.replace('_', '-')} must be positive")
    if options.units % 4:
        parser.error("--units must be a multiple of 4")
    options.files = options.files or sorted(DOCS.glob("*.md"))
    return options


def main() -> None:
    options = parse_options()
    text = "\n".join(read(path) for path in options.files)
    if len(text) <= options.context:
        raise SystemExit(
            f"the text has {len(text)} characters, but a context of {options.context} needs at "
            f"least {options.context + 1}; give more text or a smaller --context"
        )
    counts = Counter(text)
    alphabet = sorted(counts)
    id_of = {character: i for i, character in enumerate(alphabet)}
    ids = [id_of[character] for character in text]
    entropy = sum(n * math.log(len(text) / n) for n in counts.values()) / len(text)
    print(f"{len(text)} characters of {len(alphabet)} kinds; unigram entropy {entropy:.3f} nats")

    gb.random.seed(0)
    model = CharTransformer(len(alphabet), options.context, options.units, options.layers)
    model.hybridize()
    train(model, gb.asarray(ids), options)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    print("\n" + "".join(alphabet[i] for i in sample(model, ids[:1], options)))


if __name__ == "__main__":
    main()
