"""A verdict in words, the same in the terminal, in CI and over gRPC."""

from tacit.measures.statistics.decisions import Decision
from tacit.verdicts.verdict import Check, Scope, Verdict

CHECK_COLUMNS = ("Check", "Value", "95% interval", "Limit", "Items", "Result")
QUESTIONS = {
    Scope.POPULATION: "Scope population: does the model keep the limits on items like these?",
    Scope.THESE_ITEMS: "Scope these-items: does the model keep the limits on this fixed suite? "
    "It says nothing of other items.",
}
LET_THROUGH = "No regression was shown, which is no proof that there is none. "


def summarise(decision: Decision, checks: list[Check], items_needed: int | None) -> str:
    """`items_needed` may count repeats."""
    if decision is Decision.PASS:
        return "Every check is within its limit."
    chosen = [check for check in checks if check.decision is decision]
    if decision is Decision.FAIL:
        lead = max(chosen, key=_shown_excess)
        rest = f" {len(chosen)} of {len(checks)} checks fail."
    elif lacking := [check for check in chosen if check.missing]:
        lead, rest = lacking[0], ""
    elif chosen:
        lead = next(check for check in chosen if check.need == (items_needed or 0))
        rest = f" {len(chosen)} of {len(checks)} checks are undecided."
    else:
        return "No limit applies to this run."
    return explain(lead) + (rest if len(chosen) > 1 else "")


def _shown_excess(check: Check) -> float:
    """By the interval, since the largest value among many small categories is mostly luck."""
    return min(abs(end - check.limit) for end in check.corrected_ci or check.ci or [check.value or 0])


def headline(verdict: Verdict) -> str:
    is_let_through = verdict.allowed and verdict.decision is not Decision.PASS
    return verdict.decision.upper() + (", let through" if is_let_through else "")


def extent(verdict: Verdict) -> str:
    """The question that was answered, and how closely."""
    question, tests = QUESTIONS[verdict.scope], verdict.breakdown_tests
    return question + (f" {tests:,} further tests looked at single categories and groups." if tests else "")


def explain(check: Check) -> str:
    if check.value is None or check.ci is None or (check.missing and check.decision is not Decision.FAIL):
        return f"The {check.name} cannot pass: {check.missing}."
    found = f"The {check.name} is {_number(check, check.value)} (95% interval {_interval(check)})"
    limit = f"the {'floor' if check.measure.has_floor else 'limit'} of {_number(check, check.limit)}"
    if check.decision is Decision.PASS:
        return f"{found}, which keeps {limit}."
    if check.decision is Decision.FAIL:
        return f"{found}, {'under' if check.measure.has_floor else 'over'} {limit}."
    if not check.need:
        return f"{found}, too close to {limit} for more items to decide."
    beyond = not check.ci[0] <= check.limit <= check.ci[1]
    correction = " once corrected for the number of checks" if beyond else ""
    need = (
        f"About {check.need:,} items would decide it; there are {check.items:,}."
        if check.items_needed
        else f"About {check.need:,} repeats of both runs would decide it."
    )
    return f"{found}, which does not settle {limit}{correction}. {need}"


def subject(verdict: Verdict) -> str:
    """Which runs were judged."""
    against = f" against {verdict.baseline_model} ({verdict.baseline})" if verdict.baseline else ""
    return f"{verdict.model} ({verdict.run}){against}"


def check_row(check: Check) -> tuple[str, ...]:
    """The cells under CHECK_COLUMNS."""
    return (
        check.name,
        "-" if check.value is None else _number(check, check.value),
        _interval(check),
        f"{'>' if check.measure.has_floor else '<'} {_number(check, check.limit)}",
        f"{check.items:,}" + (f" of {check.items + check.left_out:,}" if check.left_out else ""),
        "missing evidence" if check.missing and check.decision is not Decision.FAIL else check.decision.value,
    )


def _interval(check: Check) -> str:
    return f"{_number(check, check.ci[0])} to {_number(check, check.ci[1])}" if check.ci else "-"


def _number(check: Check, value: float) -> str:
    # Shares, as on the command line. Changes are small, so they get one more digit.
    digits = 4 if check.measure.is_paired else 3
    return f"{value:z.{digits}f}"
