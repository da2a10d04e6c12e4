"""What a leaderboard says, in sentences."""

from automl.results.archive import Summary
from automl.results.grids import number
from automl.results.leaderboard import ENSEMBLE, best_single, row_of
from automl.results.significance import LEVEL, MIN_SEEDS


def verdict(summary: Summary, *, for_table: bool = True) -> list[str]:
    """`for_table` adds what a reader needs who has only the leaderboard beside them."""
    rows = summary.leaderboard
    if summary.refit_of:
        return [
            f"These are the winners of {summary.refit_of}, trained again. They learnt from all rows, so "
            "there is no test score.",
            "The validation scores come from extra fits on splits of these rows. They are a little "
            "optimistic if the search chose the configs on the same rows.",
        ]
    ensemble, best = row_of(rows, ENSEMBLE), best_single(rows)
    sentences = []
    if for_table and ensemble.test_mean is not None:
        sentences.append(
            f"The predictor is the ensemble: {best.metric} {number(ensemble.test_mean)} on the test rows."
        )
    if not best.seeds:
        return [
            *sentences,
            "There was no time for finals, so single models are not ranked. More --time adds them.",
        ]
    rivals = [row for row in rows if row.is_single and row is not best and row.seeds]
    unclear = [row.model for row in rivals if row.p_value is not None and row.p_value >= LEVEL]
    untested = [row.model for row in rivals if row.p_value is None]
    behind = [
        row.model
        for row in rivals
        if row.model not in (*unclear, *untested) and ((row.difference or 0) < 0) == summary.higher_is_better
    ]
    if for_table:
        remark = "; p tests each row against it. ± is over seeds"
    else:
        remark = f", ahead of {', '.join(behind)} by more than chance" if behind else ""
    sentences.append(f"The best single model is {best.model}{remark}.")
    if unclear:
        sentences.append(f"These seeds cannot tell whether it is really ahead of {', '.join(unclear)}.")
    if untested:
        sentences.append(
            f"A test needs {MIN_SEEDS} shared seeds with distinct splits: none for {', '.join(untested)}."
        )
    return sentences
