"""Times the ladder in Tacit and its peers, taking turns, so that a busy machine slows them alike.

    python -m benchmarks.ladder [--data ITEMS] [--shots 0] [--against loop,llama-server --peers FOLDER]

benchmarks/ladder/install_peers.sh fills FOLDER. Linux only.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import torch

from benchmarks.ladder.contender import CachingContender, Contender, Pictures, caching_subset
from benchmarks.ladder.protocol import MODEL, Batch, Question, Setup
from benchmarks.release import TODAY, unpacked_release
from tacit.attacks.prompts import ANSWER_PREFILL, as_shown, letters_of, question_prompt, shots_preamble
from tacit.core.items import Level
from tacit.datasets.dataset import open_dataset
from tacit.datasets.sampling import seeded_rank
from tacit.datasets.shots import bundled_shots
from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.hardware import choose_dtype

RIVALS = ("release", "loop", "serve", "lmms-eval", "llama-server", "float32", "small-passes")
RELEASE_NAME = "Tacit 0.1.0"


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    usual_dtype = str(choose_dtype(Arguments(), torch.device("cpu"))).removeprefix("torch.")
    parser.add_argument("--model", default=MODEL, help="a SmolVLM checkpoint")
    parser.add_argument("--data", default="starter")
    parser.add_argument("--shots", default="0,32,64,128")
    parser.add_argument("--items", type=int, default=96, help="whole pictures, until there are this many")
    parser.add_argument("--against", default="loop", type=read_rivals, help=f"some of {','.join(RIVALS)}")
    parser.add_argument("--peer-items", type=int, default=3, help="how many pictures the peers are timed on")
    parser.add_argument("--rounds", type=int, default=3, help="how many turns each contender gets")
    parser.add_argument("--dtype", default=usual_dtype, choices=["float32", "bfloat16"])
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--peers", type=Path, help="the folder that install_peers.sh filled")
    options = parser.parse_args()
    for peer in ("lmms-eval", "llama-server"):
        if peer in options.against and not options.peers:
            parser.error(f"{peer} needs --peers FOLDER; run benchmarks/ladder/install_peers.sh FOLDER first")
    if "llama-server" in options.against and options.model != MODEL:
        parser.error(f"llama-server has a GGUF of {MODEL} only; leave out --model")
    return options


def read_rivals(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(RIVALS):
        raise argparse.ArgumentTypeError(f"unknown contender {min(unknown)!r}; use {', '.join(RIVALS)}")
    return text.split(",")


def sample_pictures(source: str, items: int) -> Pictures:
    dataset = open_dataset(source)
    by_image: dict[str, list[Question]] = defaultdict(list)
    for item in dataset.items():
        if item.level is Level.MEDIUM:
            path = str(dataset.picture_path(item.image))
            by_image[item.image].append(
                Question(item.id, path, question_prompt(as_shown(item, 0)), letters_of(item))
            )
    pictures: Pictures = []
    for image in sorted(by_image, key=lambda image: seeded_rank(0, "ladder", image)):
        if sum(map(len, pictures)) < items:
            pictures.append(by_image[image])
    return pictures


def line_up(options: argparse.Namespace, pictures: Pictures) -> Iterator[tuple[str, list[str], Pictures]]:
    def program(module: str, python: object = sys.executable) -> list[str]:
        return [str(python), "-m", f"benchmarks.ladder.contenders.{module}"]

    tacit = program("tacit_backend")
    singles = [questions[:1] for questions in pictures[: options.peer_items]]
    yield "Tacit", tacit, pictures
    if "release" in options.against:
        yield RELEASE_NAME, tacit, pictures
    if "loop" in options.against:
        yield "transformers loop", program("plain_loop"), singles
    if "lmms-eval" in options.against:
        yield "lmms-eval", program("lmms_harness", options.peers.absolute() / "lmms-eval/bin/python"), singles
    if "serve" in options.against:
        yield "transformers serve", program("transformers_server"), singles
    if "llama-server" in options.against:
        arguments = [str(options.peers.absolute() / "llama.cpp"), str(len(options.shots.split(",")))]
        subset = caching_subset(pictures, options.peer_items)
        yield "llama-server", [*program("llama_server"), *arguments], subset
    # These two show how many answers rounding flips.
    if "float32" in options.against:
        yield "Tacit in float32", [*tacit, "dtype=float32"], pictures
    if "small-passes" in options.against:
        yield "Tacit, batch_tokens=192", [*tacit, "batch_tokens=192"], pictures


def matrix_product_rate(dtype: str) -> float:
    """The best of several large products, in FLOP a second."""
    matrix = torch.randn(2048, 2048, dtype=getattr(torch, dtype))
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        torch.mm(matrix, matrix)
        seconds.append(time.perf_counter() - start)
    return 2 * len(matrix) ** 3 / min(seconds)


def agreement(ours: Contender, theirs: Contender) -> str:
    reference = {(answer.question_id, answer.rung): answer for answer in ours.answers}
    pairs = [(reference[answer.question_id, answer.rung], answer) for answer in theirs.answers]
    cells = [f"{sum(one.letter == other.letter for one, other in pairs)} of {len(pairs)}"]
    gaps = [abs(one.probabilities[k] - p) for one, other in pairs for k, p in other.probabilities.items()]
    extra = [other.prompt_tokens - one.prompt_tokens for one, other in pairs if other.prompt_tokens]
    cells.append(f"{max(gaps):.2g}" if gaps else "–")
    cells.append(f"{max(extra, key=abs):+d}" if extra else "–")
    return " | ".join(cells)


def print_table(contenders: Sequence[Contender], peak_rate: float) -> None:
    ours = contenders[0]
    base = ours.cost_of(ours.pictures)
    print(
        "| Contender | Items timed | Items/s | Wall s/item | CPU s/item | Tacit's lead, wall | Lead, CPU "
        "| Peak GB | Same letter | Largest probability gap | Extra prompt tokens |\n" + "|---" * 11 + "|"
    )
    for contender in contenders:
        cost = contender.cost_of(ours.pictures)
        print(
            f"| {contender.name} | {contender.items} | {ours.items / cost.wall:.3f} "
            f"| {cost.wall / ours.items:.2f} | {cost.cpu / ours.items:.2f} "
            f"| {cost.wall / base.wall:.1f}× | {cost.cpu / base.cpu:.1f}× "
            f"| {contender.peak_bytes() / 1e9:.1f} "
            f"| {'– | – | –' if contender is ours else agreement(ours, contender)} |"
        )
    rate = sum(answer.flop for answer in ours.answers) / base.wall
    print(
        f"\n{ours.items} items on {len(ours.pictures)} pictures; the longest prompt has "
        f"{max(answer.prompt_tokens for answer in ours.answers):,} tokens. "
        f"Tacit ran at {rate / 1e9:.0f} GFLOP/s, "
        f"{rate / peak_rate:.0%} of this machine's best matrix product ({peak_rate / 1e9:.0f} GFLOP/s)."
    )


def main() -> None:
    options = read_options()
    torch.set_num_threads(options.threads)
    preambles = [shots_preamble(bundled_shots()[: int(count)]) for count in options.shots.split(",")]
    setup = Setup(options.model, options.dtype, options.threads, ANSWER_PREFILL)
    with ExitStack() as stack:
        contenders: list[Contender] = []
        for name, command, pictures in line_up(options, sample_pictures(options.data, options.items)):
            if name == "llama-server":
                contender: Contender = CachingContender(name, command, setup, pictures)
            else:
                tree = stack.enter_context(unpacked_release()) if name == RELEASE_NAME else TODAY
                contender = Contender(name, command, setup, pictures, tree)
            contenders.append(stack.enter_context(closing(contender)))
        for contender in contenders:
            contender.warm_up()
        peak_rate = 0.0
        for turn in range(options.rounds):
            peak_rate = max(peak_rate, matrix_product_rate(options.dtype))
            for contender in contenders:
                if share := contender.pictures[turn :: options.rounds]:
                    print(f"round {turn + 1} of {options.rounds}: {contender.name}", file=sys.stderr)
                    contender.answer(
                        Batch([question for picture in share for question in picture], preambles)
                    )
        print_table(contenders, peak_rate)


if __name__ == "__main__":
    main()
