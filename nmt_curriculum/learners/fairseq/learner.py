"""fairseq's Trainer, task, model, criterion and optimiser, fed with our batches."""

import argparse
import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from fairseq import metrics, utils
from fairseq.data import Dictionary
from fairseq.data.language_pair_dataset import collate
from fairseq.ngram_repeat_block import NGramRepeatBlock
from fairseq.tasks.translation import TranslationTask
from numpy.typing import NDArray
from torch import Tensor

from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, PAD, SPECIALS
from nmt_curriculum.batches import Batch, Ints, Sentences, cut_by_length
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import keep_freed_memory, pick_device, pick_dtype
from nmt_curriculum.hardware.seeding import seeded
from nmt_curriculum.learners.fairseq.arguments import configuration, parse
from nmt_curriculum.learners.fairseq.trainer import ReportingTrainer
from nmt_curriculum.learners.files.checkpoint import read_starting_point
from nmt_curriculum.learners.protocol import Hypothesis
from nmt_curriculum.options import Setup
from nmt_curriculum.options.search import SearchOptions

# An exported model must load without our schedule, and where these files do not exist.
TRAINING_ONLY = ("optimizer", "lr_scheduler", "user_dir", "encoder_embed_path", "decoder_embed_path")


def _dictionary(symbols: list[str]) -> Dictionary:
    dictionary = Dictionary()
    for symbol in symbols[len(SPECIALS) :]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary


class FairseqLearner:
    def __init__(self, setup: Setup, codec: Codec) -> None:
        keep_freed_memory()
        self.setup, self.codec = setup, codec
        device, precision = pick_device(setup.hardware.cpu), setup.hardware.precision
        self.device = device if device.type == "cuda" else torch.device("cpu")
        dtype = pick_dtype(self.device, "fp32" if precision == "auto" else precision)
        arguments = parse(setup, on_gpu=self.device.type == "cuda")
        self._arguments = {name: value for name, value in vars(arguments).items() if name not in TRAINING_ONLY}
        self.cfg = configuration(arguments)
        self.task = TranslationTask(self.cfg.task, _dictionary(codec.source.symbols), _dictionary(codec.target.symbols))
        self.model = self._build_model().to(self.device, dtype)
        self._masters: dict[Tensor, Tensor] = {}  # in half precision, each parameter's float32 copy in the optimiser

    def _build_model(self) -> Any:
        try:
            return self.task.build_model(copy.deepcopy(self.cfg.model))
        except (ValueError, AssertionError) as error:
            raise InputError(f"fairseq cannot build --arch {self.setup.model.arch} as given: {error}") from error

    def cut(self, source_sizes: Ints, target_sizes: Ints) -> list[Ints]:
        return cut_by_length(source_sizes, target_sizes, self.setup.batches.max_tokens, self.setup.batches.batch_size)

    def reset(self, seed: int) -> None:
        metrics.reset()
        self.cfg.common.seed = seed
        utils.set_torch_seed(seed)
        self.model = self._build_model()
        self.trainer = ReportingTrainer(self.cfg, self.task, self.model, self.task.build_criterion(self.cfg.criterion))
        optimizer = self.trainer.optimizer
        self._masters = {}
        if hasattr(type(optimizer), "build_fp32_params"):
            self._masters = dict(zip(optimizer.fp16_params, optimizer.fp32_params, strict=True))
        if self.setup.finetune_from_model:
            self.load_weights(read_starting_point(self.setup.finetune_from_model, self.codec, "fairseq")[1])
        self._pairs = 0
        self.trainer.begin_epoch(1)

    def replan(self, updates: int) -> None:
        self.setup = self.setup.changed(max_update=updates)
        self.cfg.optimization.max_update = updates
        if hasattr(self.trainer.lr_scheduler.cfg, "max_update"):
            self.trainer.lr_scheduler.cfg.max_update = updates
            self.trainer.lr_step_update()

    def _count_epochs(self, pairs: int) -> None:
        """For the schedules that step by epoch, which here is as many pairs as the corpus has."""
        earlier, self._pairs = self._pairs, self._pairs + pairs
        if (size := self.setup.budget.epoch_pairs) and self._pairs // size > earlier // size:
            self.trainer.lr_step_begin_epoch(self._pairs // size + 1)

    def _sample(self, source: Sentences, target: Sentences | None = None) -> dict[str, Any]:
        """fairseq's padded batch. It reorders the sentences: ``id`` holds their places."""
        items = [{"id": number, "source": torch.from_numpy(ids)} for number, ids in enumerate(source.split())]
        for item, ids in zip(items, target.split() if target else [], strict=False):
            item["target"] = torch.from_numpy(ids)
        task = self.cfg.task
        sample = collate(
            items, PAD, EOS, task.left_pad_source, task.left_pad_target, pad_to_multiple=task.required_seq_len_multiple
        )
        return utils.move_to_cuda(sample, self.device) if self.device.type == "cuda" else sample

    def update(self, batches: Sequence[Batch]) -> Tensor:
        mine = batches[ranks.rank() :: ranks.world_size()]
        logs = self.trainer.step([self._sample(batch.source, batch.target) for batch in mine])
        self._count_epochs(sum(map(len, batches)))
        losses = torch.zeros(2, device=self.device)
        for log in logs:
            losses[0] += log["loss"]
            losses[1] += log.get("nll_loss", log["loss"])
        return losses.detach()

    def learning_rate(self) -> float:
        return float(self.trainer.get_lr())

    def _scored(self, pairs: Batch) -> Iterator[tuple[Ints, Tensor]]:
        """For each batch, its sentences' places and their log-likelihoods."""
        self.model.eval()
        for group in self.cut(pairs.source.sizes, pairs.target.sizes):
            batch = Batch.gather(pairs, group)
            sample = self._sample(batch.source, batch.target)
            output = self.model(**sample["net_input"])
            labels = self.model.get_targets(sample, output)
            logs = self.model.get_normalized_probs(output, log_probs=True, sample=sample)
            per_token = logs.gather(2, labels[:, :, None])[:, :, 0].masked_fill(labels == PAD, 0)
            yield group[sample["id"].cpu().numpy()], per_token.double().sum(1)

    @torch.no_grad()
    def log_likelihoods(self, pairs: Batch) -> NDArray[np.float64]:
        result = np.empty(len(pairs))
        for places, values in self._scored(pairs):
            result[places] = values.cpu().numpy()
        return result

    @torch.enable_grad()
    def gradient(self, pairs: Batch) -> tuple[list[Tensor], float]:
        matrices = [weight for weight in self.model.parameters() if weight.dim() > 1 and weight.requires_grad]
        totals, nll = [torch.zeros_like(weight, dtype=torch.float32) for weight in matrices], 0.0
        # cuDNN's recurrent layers give gradients only in training mode, which has dropout.
        with torch.backends.cudnn.flags(enabled=False):
            for _, values in self._scored(pairs):
                loss = -values.sum()
                torch._foreach_add_(totals, torch.autograd.grad(loss / len(pairs), matrices, materialize_grads=True))
                nll += loss.item()
        return totals, nll / len(pairs.target.tokens)

    def translate(
        self, sources: Sentences, search: SearchOptions, references: Sentences | None = None, others: Sequence[Any] = ()
    ) -> list[list[Hypothesis]]:
        models = [learner.model for learner in (self, *others)]
        generator = self.task.build_generator(models, argparse.Namespace(**vars(search) | {"max_len_a": 0}))
        if search.no_repeat_ngram_size:
            # fairseq's own blocker looks for the last subwords at the end of a padded buffer, and so finds none.
            block = NGramRepeatBlock(search.no_repeat_ngram_size, use_extension=False)
            del generator.repeat_ngram_blocker
            generator.repeat_ngram_blocker = lambda tokens, *rest: block(tokens[:, : rest[-1] + 1], *rest)
        found: dict[int, list[Hypothesis]] = {}
        for group in cut_by_length(sources.sizes, sources.sizes, search.max_tokens, search.batch_size):
            targets = None if references is None else Sentences.gather(references, group)
            sample = self._sample(Sentences.gather(sources, group), targets)
            prefixes = sample["target"][:, : search.prefix_size] if search.prefix_size else None
            # As in fairseq-generate, a batch's longest source sets the limit for all.
            generator.max_len_b = search.length_limit(int(sources.sizes[group].max()) - 1)
            with seeded(search.seed + int(group[0]), self.device):
                outputs = utils.move_to_cpu(self.task.inference_step(generator, models, sample, prefixes))
            for place, best in zip(group[sample["id"].cpu().numpy()].tolist(), outputs, strict=True):
                found[place] = [
                    Hypothesis(one["tokens"].numpy(), float(one["score"]), one["positional_scores"].numpy())
                    for one in best[: search.nbest]
                ]
        return [found[number] for number in range(len(sources))]

    def weights(self) -> dict[str, Tensor]:
        named, copies = self.model.state_dict(keep_vars=True), {}
        for name, weight in named.items():
            dtype = torch.float32 if weight.is_floating_point() else weight.dtype
            copies[weight] = self._masters.get(weight, weight).detach().to("cpu", dtype, copy=True)
            if name.endswith("._float_tensor"):  # uninitialised memory, there only to mark the device
                copies[weight].zero_()
        return {name: copies[weight] for name, weight in named.items()}

    @torch.no_grad()
    def load_weights(self, weights: dict[str, Tensor]) -> None:
        weights = dict(weights)  # fairseq upgrades it in place
        first_names: dict[Tensor, str] = {}
        try:
            self.model.load_state_dict(weights)
        except RuntimeError as error:
            reason = str(error).splitlines()[-1].strip()[:300]
            raise InputError(f"The checkpoint does not fit the model. Check the model's flags. {reason}") from None
        for name, parameter in self.model.named_parameters(remove_duplicate=False):
            first = first_names.setdefault(parameter, name)
            if first != name and not torch.equal(weights[first], weights[name]):
                raise InputError(f"The model shares {first} with {name}, but the checkpoint does not. Check the flags.")
            if parameter in self._masters:
                self._masters[parameter].copy_(weights[name])

    def state_dict(self) -> dict[str, Any]:
        trainer = self.trainer
        parts = {
            "optimiser": trainer.optimizer.state_dict(),
            "schedule": trainer.lr_scheduler.state_dict(),
            "criterion": trainer.get_criterion().state_dict(),
        }
        counters = {"seed": self.cfg.common.seed, "updates": trainer.get_num_updates(), "pairs": self._pairs}
        return {**copy.deepcopy(utils.move_to_cpu(parts)), **counters, "fairseq_arguments": self._arguments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        trainer, self.cfg.common.seed = self.trainer, state["seed"]
        trainer.optimizer.load_state_dict(copy.deepcopy(state["optimiser"]))
        self._pairs = state.get("pairs", 0)
        if "schedule" in state:  # --reset-lr-scheduler takes it out
            trainer.lr_scheduler.load_state_dict(state["schedule"])
        trainer.get_criterion().load_state_dict(state["criterion"])
        trainer.set_num_updates(state["updates"])
