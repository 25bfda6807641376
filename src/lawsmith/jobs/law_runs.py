"""The implicit job on a table with labels: laws that hold in every run, with constants that may differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from lawsmith.arrays import Floats
from lawsmith.engine.budget import Budget
from lawsmith.engine.settings import Settings
from lawsmith.expressions.tree import constants, variables
from lawsmith.jobs.knowledge import widened
from lawsmith.jobs.run_answer import LEAST_ODDS
from lawsmith.jobs.run_notes import notes_on_labels
from lawsmith.jobs.setup import frame_of, space_of
from lawsmith.model.calibration import Standing, count_alike, form_probabilities
from lawsmith.model.data import Data
from lawsmith.model.exactness import exactness
from lawsmith.model.likelihoods.base import root_mean_square
from lawsmith.model.outliers import outliers, robust_scale
from lawsmith.model.polish import thawed
from lawsmith.model.rounding import input_steps
from lawsmith.model.runs.distances import RunDistances
from lawsmith.model.runs.hypothesis import CLOSE, FINAL, Form, Hypothesis, Weigher
from lawsmith.model.runs.prior import grammar_price
from lawsmith.model.runs.residuals import pattern_left
from lawsmith.model.runs.rows import Curve, Runs
from lawsmith.model.runs.variances import FINEST
from lawsmith.model.sample import SAMPLE_ROWS
from lawsmith.results.equation import APPROXIMATE, EXACT, WITHIN_NOISE
from lawsmith.results.law import Discovery, Law
from lawsmith.results.run_assessment import chances_of_differing, lone_errors, run_fields, typical_errors
from lawsmith.results.run_law import RunLaw
from lawsmith.tables import Table

Finder = Callable[[Table, Settings], Discovery]

_LONE_RUNS, _LONE_SHARE = 2, 0.25  # runs that are searched alone, and the share of the budget for each
_FEWEST_ROWS = 6  # in such a run
_LOOSER = 4.0  # times the distances in the run that a law came from: past this, it fails in the others
_TAIL_BITS = 5.0  # that heavy tails must gain
_CHANCE = 0.3  # of the columns' spreads within runs: rows as far from a law as this do not obey it


class _Fitted(NamedTuple):
    law: Law
    hypothesis: Hypothesis | None  # None if it has no constant to fit
    source: int | None = None  # the run that it was found in; None for all rows together
    rivals: Sequence[Law] = ()  # that it had there


class LawRuns:
    """Laws are sought in single runs and in all rows together, and each is then fitted to every run."""

    def __init__(self, table: Table, settings: Settings, pool: Finder, find: Finder) -> None:
        """Both are the job without runs: `pool` for the whole table, and `find` for a part."""
        self.pool = pool
        self.table, self.settings, self.find = replace(table, labels={}), settings, find
        self.labelled, self.labels, self.budget = table, table.labels, Budget(settings)
        self.frame, self.X = frame_of(table, table.names, None, settings)
        self.order = np.random.default_rng(settings.seed).permutation(self.X.shape[1])

    def solve(self) -> Discovery:
        pooled = self.pool(self.table, self._share(1 - _LONE_RUNS * _LONE_SHARE))
        group, best = "", [_Fitted(law, None) for law in pooled.laws]
        for name in self.labels if pooled.stopped != "interrupted" else ():
            try:
                laws = max(self._choices(name, pooled), key=_merit, default=[])
            except KeyboardInterrupt:
                pooled = replace(pooled, stopped="interrupted")
                break
            if any(isinstance(each.law, RunLaw) for each in laws) and _merit(laws)[0] >= _merit(best)[0]:
                group, best = name, laws
                break
        notes = [*(self.table.notes if group else pooled.notes), *notes_on_labels(self.labelled, group)]
        found = replace(pooled, notes=tuple(notes), seconds=self.budget.elapsed)
        if not group:
            return found
        forms = [self._among_rivals(group, each) for each in best]
        wild = [row for each, *_ in forms if each.hypothesis for row in self._outliers(each)]
        return replace(
            found,
            laws=tuple(each.law for each, *_ in forms),
            rivals=tuple(tuple(each.law for each in rivals) for _, *rivals in forms),
            outliers=self.table.outlier_labels(list(dict.fromkeys(wild))),
        )

    def _share(self, share: float) -> Settings:
        seconds = self.settings.seconds
        return replace(
            self.settings, effort=share * self.settings.effort, seconds=seconds and share * seconds
        )

    def _choices(self, group: str, pooled: Discovery) -> Iterator[list[_Fitted]]:
        """Sets of independent laws."""
        labels, codes = self.labels[group], self.labels[group].run_codes
        if pooled.laws:
            yield [
                (self._by_run(group, law) or _Fitted(law, None))._replace(rivals=rivals)
                for law, rivals in zip(pooled.laws, pooled.rivals, strict=True)
            ]
        sizes = np.bincount(codes)[: len(labels.names)]
        for run in np.argsort(-sizes, kind="stable")[:_LONE_RUNS]:
            rows = self.table.values[:, codes == run]
            if (
                len(np.unique(rows[:, :SAMPLE_ROWS], axis=1).T) < _FEWEST_ROWS
                or (np.ptp(rows, axis=1) > 0).sum() < 2
            ):
                continue
            lone = replace(self.table, values=rows, all_labels=range(rows.shape[1]), kept=None, coded_rows=())
            found = self.find(lone, self._share(_LONE_SHARE))
            if found.stopped == "interrupted":
                raise KeyboardInterrupt
            fitted = [
                each._replace(source=run, rivals=rivals)
                for law, rivals in zip(found.laws, found.rivals, strict=True)
                if (each := self._by_run(group, law, run))
            ]
            yield fitted
            if fitted and all(each.law.verdict == EXACT for each in fitted):
                return

    def _among_rivals(self, group: str, fitted: _Fitted) -> list[_Fitted]:
        """It and its rivals, as probable as all the runs make them, the best first."""
        rivals = (self._by_run(group, rival, fitted.source) for rival in fitted.rivals)
        forms = [(each.hypothesis, each.law) for each in (fitted, *rivals) if each and each.hypothesis]
        if not fitted.hypothesis:
            return [fitted]
        forms.sort(key=lambda form: form[0].bits)
        alike = count_alike([each.bits - each.prior_bits for each, _ in forms])
        best = Standing(forms[0][0].prior_bits, alike)
        shares = form_probabilities([each.bits for each, _ in forms], best)
        return [
            _Fitted(replace(law, probability=share), hypothesis)
            for (hypothesis, law), share in zip(forms, shares, strict=True)
            if share >= LEAST_ODDS * shares[0]
        ]

    def _by_run(self, group: str, law: Law, source: int | None = None) -> _Fitted | None:
        """None if the law does not hold in all runs as it does in the run that is its `source`."""
        runs, likelihood = self._runs(group, law)
        weigher, hypotheses = Weigher(runs), []
        for tree in dict.fromkeys([law.tree, thawed(law.tree)]):  # a number may be round in one run only
            if constants(tree):
                start = np.tile([leaf.value for leaf in constants(tree)], (runs.count, 1))
                form = Form(tree, grammar_price(runs.data, tree))
                hypotheses.append(weigher.weigh(form, likelihood, [start], CLOSE))
        if not (hypothesis := min(filter(None, hypotheses), key=lambda each: each.bits, default=None)):
            return self._as_it_is(law, runs, likelihood)
        robust = weigher.reweigh(hypothesis, CLOSE, None, replace(likelihood, heavy_tails=True))
        hypothesis = robust if robust and robust.bits < hypothesis.bits - _TAIL_BITS else hypothesis
        hypothesis = min([hypothesis, *weigher.sharings(hypothesis)], key=lambda each: each.bits)
        hypothesis = weigher.tightened(
            weigher.reweigh(hypothesis, FINAL, hypothesis.effects.differs) or hypothesis
        )
        distances = np.nan_to_num(hypothesis.prediction, nan=np.inf)
        typical = robust_scale(distances, round(hypothesis.freedom))
        if source is not None:
            others = np.abs(distances[runs.index != source])
            limit = _LOOSER * max(root_mean_square(distances[runs.index == source]), FINEST)
            if np.quantile(others, 0.75, method="lower") > limit or typical > _CHANCE:
                return None
        if not hypothesis.effects.differs.any() and (source is None or not constants(law.tree)):
            return _Fitted(law, hypothesis)
        return _Fitted(self._described(group, law, weigher, hypothesis), hypothesis)

    def _as_it_is(self, law: Law, runs: Runs, likelihood: RunDistances) -> _Fitted | None:
        distances = likelihood.about(runs.data, runs.data.space.encode(law.tree))[1]
        holds = np.quantile(np.abs(distances), 0.75) < min(_LOOSER * max(law.loss, FINEST), _CHANCE)
        return _Fitted(law, None) if holds else None

    def _runs(self, group: str, law: Law) -> tuple[Runs, RunDistances]:
        """In the user's units, as the law is. Each column is measured in its spread within runs."""
        X, count = self.X[:, self.order], len(self.order)
        space = replace(widened(space_of(self.frame, X, self.settings), [law.tree]), has_template=True)
        steps = np.zeros((len(X) + 1, min(count, SAMPLE_ROWS)))
        steps[: len(self.table.names)] = [
            input_steps(line[:SAMPLE_ROWS]) for line in X[: len(self.table.names)]
        ]
        data = Data(
            space, X, np.zeros(count), np.ones(count), None, self.order, steps if steps.any() else None
        )
        runs = Runs.of(data, self.labels[group].run_codes[self.order])
        return runs, RunDistances.of(data, _spreads(runs)[:, None])

    def _described(self, group: str, law: Law, weigher: Weigher, hypothesis: Hypothesis) -> Law:
        runs, effects, tree = weigher.runs, hypothesis.effects, hypothesis.form.tree
        distances, freedom = hypothesis.prediction, round(hypothesis.freedom)
        level = max(robust_scale(np.nan_to_num(distances, nan=np.inf), 0), 1e-17)
        level *= np.sqrt(len(distances) / max(len(distances) - freedom, 1))
        lines, arrow = weigher.linearised(hypothesis, level)
        errors, correlations = typical_errors(effects, arrow, level)
        numbers, references = self.frame.describe_numbers(
            tree, errors, lone_errors(effects, lines, level, errors)
        )
        curve, scales = Curve(runs, tree), _spreads(runs)
        values = curve.predict(effects.values)
        is_exact = exactness(curve.extended(effects.values), curve.program, values, level)
        names = {self.frame.names[column]: column for column in variables(tree)}
        plain = replace(
            law,
            tree=tree,
            loss=float(level),
            verdict=EXACT
            if is_exact
            else APPROXIMATE
            if pattern_left(runs, hypothesis).found
            else WITHIN_NOISE,
            constants=numbers,
            references=references,
            correlations=correlations,
            spreads={name: float(scales[column]) for name, column in names.items()},
            ranges={name: (float(self.X[i].min()), float(self.X[i].max())) for name, i in names.items()},
        )
        if not effects.differs.any():
            return plain
        chances = chances_of_differing(weigher, hypothesis)
        by_run = run_fields(effects, arrow, level, self.labels[group].names, runs.sizes, chances)
        return RunLaw(
            **{field.name: getattr(plain, field.name) for field in fields(Law)}, group=group, **by_run
        )

    def _outliers(self, fitted: _Fitted) -> list[int]:
        assert fitted.hypothesis
        if fitted.law.verdict != WITHIN_NOISE:
            return []
        return self.order[outliers(fitted.hypothesis.prediction, round(fitted.hypothesis.freedom))].tolist()


def _spreads(runs: Runs) -> Floats:
    X = runs.data.X
    spreads = [root_mean_square(column - runs.means(column)[runs.index]) for column in X]
    return np.where(np.isin(range(len(X)), [*runs.conditions, *runs.data.fixed_columns]), 0.0, spreads)


def _merit(laws: Sequence[_Fitted]) -> tuple[int, float]:
    """More laws that hold are better, and then a shorter description."""
    bits = sum(each.hypothesis.bits for each in laws if each.hypothesis)
    return sum(each.law.verdict != APPROXIMATE for each in laws), -bits
