"""The promotion gate: is a candidate better than the champion? Only validation frames count."""

from dataclasses import dataclass

from mcm.registry.evidence import Evidence
from mcm.stats.paired import Difference, compare


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str
    thin: bool = False
    difference: Difference | None = None  # None where the two cannot be compared


def judge(candidate: Evidence, champion: Evidence, rival: str = "the champion") -> Verdict:
    if obstacle := _obstacle(candidate, champion):
        return Verdict(False, f"Not compared with {rival}: {obstacle}.")
    # A split can grow, and a mask can be corrected, so the two may share only some frames.
    shared = sorted(candidate.frames.keys() & champion.frames.keys())
    ours, theirs = ([each.frames[key] for key in shared] for each in (candidate, champion))
    difference = compare(ours, theirs)
    if difference is None:
        reason = "they share no validation frame with a polyp that neither trained on"
        return Verdict(False, f"Not compared with {rival}: {reason}.")
    mean = difference.mean
    thin = mean.low is None
    if thin:
        promote = mean.value > 0 and difference.groups_won > mean.groups / 2
        support = (
            f"ahead in {difference.groups_won} of {mean.groups} groups. The evidence is thin: "
            "there are too few groups for a test"
        )
    else:
        promote = difference.better
        support = f"95% interval {mean.low:+.3f} to {mean.high:+.3f} over {mean.groups} groups"
    reason = (
        f"{'Beats' if promote else 'Does not beat'} {rival}: Dice {difference.candidate:.3f} "
        f"against {difference.reference:.3f} on {difference.n} shared validation frames "
        f"({mean.value:+.3f}), {support}."
    )
    return Verdict(promote, reason, thin, difference)


def _obstacle(candidate: Evidence, champion: Evidence) -> str | None:
    if candidate.protocol != champion.protocol:
        return f"the protocols differ ({candidate.protocol} and {champion.protocol})"
    if candidate.split != champion.split:
        return f"the splits differ ({candidate.split} and {champion.split})"
    moved = set(candidate.validation).intersection(champion.elsewhere)
    moved |= set(champion.validation).intersection(candidate.elsewhere)
    if moved:
        return f"the data is split differently ({len(moved)} frames validate only one of the two)"
    return None
