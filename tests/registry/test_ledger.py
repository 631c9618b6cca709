from hypothesis import given
from hypothesis import strategies as st

from mcm.registry.ledger import Decision, Ledger

A, B, C = (letter * 16 for letter in "abc")
ALL = {A, B, C}


def ledger(*steps):
    return Ledger(decisions=[Decision(action=a, model=m, cell="c", reason="") for a, m in steps])


def test_rollbacks_walk_back_and_never_bounce():
    steps = [("promote", A), ("promote", B), ("promote", C), ("rollback", B)]
    assert ledger(*steps).succession() == [A, B]
    assert ledger(*steps, ("rollback", A)).succession() == [A]


def test_a_lost_champion_leaves_the_title_to_the_one_before():
    assert ledger(("promote", A), ("promote", B)).champion({A}) == A


def test_a_promoted_challenger_is_one_no_more():
    steps = [("promote", A), ("challenge", B), ("promote", B), ("rollback", A)]
    assert ledger(*steps[:2]).challenger(ALL) == B
    assert ledger(*steps).challenger(ALL) is None


@given(
    st.lists(
        st.tuples(st.sampled_from(["promote", "challenge", "rollback"]), st.sampled_from([A, B, C]))
    )
)
def test_any_history_has_one_champion_whose_files_are_kept(steps):
    history = ledger(("promote", A), *steps)
    champion, challenger = history.champion(ALL), history.challenger(ALL)
    titled = [m for m, standing in history.standings(ALL).items() if standing.status == "champion"]
    assert titled == [champion]
    assert champion != challenger
    assert {champion, challenger} - {None} <= set(history.worth_keeping())
